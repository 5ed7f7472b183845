export const policyNames = ['headroom', 'hpa', 'target-tracking', 'dpm', 'always-on', 'oracle'] as const;
export type PolicyName = (typeof policyNames)[number];

/** The use that `hpa` and `target-tracking` aim at. */
export const DEFAULT_TARGET = 0.7;
