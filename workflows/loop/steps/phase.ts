import type { Drivers, PoolView } from '../../../execute/drivers.js';
import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import type { Job, Memo } from '../../../knowledge/model/plan-record.js';
import type { Plan, Step } from '../../../knowledge/model/plan.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import type { WholeService } from '../loop.js';

/** A job and its surroundings. Only the phases of whole steps meet an absent `service` or `server`. */
export interface Setting {
  readonly plan: Pick<Plan, 'id' | 'steps'>;
  readonly index: number;
  readonly step: Step;
  readonly undoing: boolean;
  readonly job: Readonly<Job>;
  readonly service: WholeService;
  readonly server: FleetServer;
}

export interface Attempt extends Setting {
  readonly drivers: Drivers;
  readonly signal: AbortSignal;
  /** The same each time this phase is tried, so the other side can tell a repeat. */
  readonly key: string;
  /** For a step that waits on a finding. */
  readonly isFindingOpen: boolean;
  now(): number;
  /** Makes one call for all the servers that are in this phase together. */
  together<T>(call: (servers: readonly ServerState[]) => Promise<T>): Promise<T>;
}

/** What a try found. With no `wait`, `skip` or `veto`, the phase is over. */
export interface Report {
  /** What it is still waiting for. */
  readonly wait?: string;
  readonly until?: number;
  /** Why the server takes no further part in the plan. */
  readonly skip?: string;
  /** Likewise, but it is first put back in service. */
  readonly veto?: string;
  readonly memo?: Memo;
  readonly state?: Partial<ServerState>;
  readonly pool?: PoolView;
  /** New pool members, which now need jobs of their own. */
  readonly adopt?: readonly string[];
  readonly output?: string;
}

/** The smallest piece of a step: one short call, after which what is known is stored. */
export interface Phase {
  /** Absent means always. */
  needed?(setting: Setting): boolean;
  /** The guards are asked first, in the transaction that applies `mark`. */
  readonly guarded?: true;
  /** What the CMS is to say before the call is made, so that other plans count it at once. */
  mark?(state: ServerState, now: number): Partial<ServerState>;
  /** The call changes something, so that is stored before it is made. */
  readonly changes?: true;
  /** A driver that does not answer is waited for until the step times out, and uses up no retries. */
  readonly patient?: true;
  /** Its time does not count towards the step's timeout. */
  readonly untimed?: true;
  attempt(attempt: Attempt): Promise<Report>;
}

export const waitUntil = (time: number, what: string, { now }: Attempt): Report =>
  now() < time ? { wait: what, until: time } : {};
