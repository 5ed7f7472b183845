export const nodeRoles = ['api', 'analyzer', 'worker'] as const;
export type NodeRole = (typeof nodeRoles)[number];
