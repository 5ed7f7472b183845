export const roles = ['viewer', 'operator', 'approver', 'admin', 'ingest', 'subscriber'] as const;
export type Role = (typeof roles)[number];

/** Who asked: a token's name, or a person who signed in. */
export interface Actor {
  readonly name: string;
  readonly roles: readonly Role[];
}

const grantedBy: Record<Role, readonly Role[]> = {
  viewer: ['viewer', 'operator', 'approver', 'admin'],
  operator: ['operator', 'admin'],
  approver: ['approver', 'admin'],
  ingest: ['ingest', 'admin'],
  subscriber: ['subscriber', 'viewer', 'operator', 'approver', 'admin'],
  admin: ['admin'],
};

export const hasRole = (actor: Actor, role: Role): boolean => actor.roles.some((own) => grantedBy[role].includes(own));
