import type { GuardName } from '../../knowledge/model/plan.js';

export interface Refusal {
  readonly guard: GuardName;
  readonly reason: string;
  /** Trying again later cannot help, unless the site or a person changes something. */
  readonly lasting?: boolean;
}

/** `other` is a change that neither adds capacity nor removes it. */
export type Direction = 'growth' | 'removal' | 'other';
