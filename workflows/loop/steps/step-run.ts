import type { PoolView } from '../../../execute/drivers.js';
import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import type { ServerChange } from '../../../knowledge/model/controls.js';
import type { Job, PlanRecord, PlanStatus, StepProgress, Stop } from '../../../knowledge/model/plan-record.js';
import type { Action, Plan, Step } from '../../../knowledge/model/plan.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import type { Desk, WholeService } from '../loop.js';
import { memberState, poolState } from '../pool-members.js';
import type { Setting } from './phase.js';
import { isReturning, phaseOf, phasesOf } from './procedures.js';

// The guards that limit disruption must count a removal from its start. Anything else counts once it is confirmed.
const removalIn: Readonly<Record<string, Action>> = {
  drain: 'drain',
  'power-off': 'turn-off',
  'remove-member': 'deprovision',
};
const resultOf: Readonly<Record<string, Action>> = {
  'turn-on': 'turn-on',
  join: 'join',
  'give-back': 'join',
  'bring-back': 'join',
  restart: 'restart',
  'power-cycle': 'restart',
  reconfigure: 'reconfigure',
  run: 'run',
};

/** One step of a plan, or its undo, within one transaction. `save` stores all that was done to it. */
export class StepRun {
  readonly plan: Plan;
  readonly status: PlanStatus;
  readonly step: Step;
  readonly service: WholeService | undefined;
  readonly undoing: boolean;
  readonly #states = new Map<string, ServerState>();
  readonly #gone = new Set<string>();
  readonly #changes: ServerChange[] = [];
  #pool: PoolView | undefined;
  #drained: Set<string> | undefined;

  constructor(
    readonly desk: Desk,
    readonly record: PlanRecord,
    readonly progress: StepProgress,
  ) {
    ({ plan: this.plan, status: this.status } = record);
    this.step = this.plan.steps[progress.step]!;
    this.service = desk.site.services.get(this.step.service ?? '');
    this.undoing = progress.direction === 'undo';
  }

  get open(): Job[] {
    return this.progress.jobs.filter(({ state }) => state === 'open');
  }

  server(name: string | undefined): FleetServer | undefined {
    const server = name === undefined ? undefined : this.desk.fleet.server(name);
    const state = server && this.#states.get(server.name);
    return state ? { ...server, state } : server;
  }

  /** Whether the server is on, and out of service because this plan drained it. */
  hasTakenOut(name: string | undefined): boolean {
    const { changes } = this.desk.cms;
    this.#drained ??= new Set(
      changes.flatMap(({ plan, action, server }) => (plan === this.plan.id && action === 'drain' ? server : [])),
    );
    const state = this.server(name)?.state;
    return (
      state?.power === 'on' &&
      state.traffic !== 'joined' &&
      (this.#drained.has(state.name) || this.status.resting.includes(state.name))
    );
  }

  setting(job: Job): Setting {
    const { plan, step, undoing, progress, desk } = this;
    const server = this.server(job.server)!;
    const service = (server ? desk.site.services.get(server.service) : this.service)!;
    return { plan, index: progress.step, step, undoing, job, service, server };
  }

  patch(name: string | undefined, change: Partial<ServerState> | undefined): void {
    const state = this.server(name)?.state;
    if (!state || !change) return;
    const isSwitched = change.power !== undefined && change.power !== state.power && state.power !== 'unknown';
    this.#states.set(state.name, { ...state, ...(isSwitched && { since: this.desk.now }), ...change });
  }

  /** Takes in the members that this step creates or removes; the rest are the observer's. */
  notePool(pool: PoolView, job: Job): void {
    const { desk, service } = this;
    if (!service) return;
    this.#pool = pool;
    const own = new Set(job.server === undefined ? job.memo.created : [job.server]);
    for (const member of pool.members) {
      if (!own.delete(member.name) || job.server !== undefined) continue;
      this.#states.set(member.name, memberState(service, member, this.server(member.name)?.state, desk.now));
    }
    for (const name of own) this.#gone.add(name);
  }

  noteChange(server: string | undefined, action: Action | undefined, failed?: true): void {
    const service = this.server(server)?.service ?? this.step.service;
    if (server === undefined || action === undefined || service === undefined) return;
    const approved = this.status.approvals.length > 0;
    this.#changes.push({ time: this.desk.now, server, service, action, plan: this.plan.id, approved, failed });
  }

  /** Stores that the job's changing call is about to be made. */
  commit(job: Job): void {
    const wasDrained = job.procedure === 'drain' && job.memo.traffic === 'drained';
    if (!job.changed && !wasDrained) this.noteChange(job.server, removalIn[job.phase]);
    job.changed = job.calling = true;
    if (job.server === undefined || this.undoing) return;
    this.status.resting = this.status.resting.filter((name) => name !== job.server);
    if (job.procedure === 'drain' && !wasDrained) this.status.resting.push(job.server);
  }

  /** Moves to the job's next phase, or ends it. */
  advance(job: Job): void {
    const { now } = this.desk;
    if (phaseOf(job).untimed) job.deadline += now - job.phaseAt;
    const next = phasesOf(job)[phasesOf(job).indexOf(job.phase) + 1];
    if (next === undefined) return this.end(job, 'done');
    Object.assign(job, { phase: next, phaseAt: now, dueAt: now, failures: 0, note: undefined });
  }

  end(job: Job, state: 'done' | 'failed' | 'skipped', note?: string): void {
    Object.assign(job, { state, note, endedAt: this.desk.now, calling: undefined });
    if (state === 'done' && job.changed) this.noteChange(job.server, resultOf[job.procedure]);
    if (state === 'done' || this.undoing) return;
    if (state === 'failed' && !isReturning(job)) this.noteChange(job.server, this.step.action, true);
    if (job.server !== undefined) this.drop(job.server, note!, state === 'failed');
  }

  drop(server: string, reason: string, failed = false): void {
    const { status } = this;
    status.resting = status.resting.filter((name) => name !== server);
    if (!failed && status.dropped.some((entry) => entry.server === server)) return;
    status.dropped = [
      ...status.dropped.filter((entry) => entry.server !== server),
      { server, reason, ...(failed && { failed }) },
    ];
  }

  /** The first reason to stop is kept, but an unknown outcome forbids any undo. */
  stop(stop: Stop): void {
    if (!this.undoing && (!this.status.stop || stop.undo === 'none')) this.status.stop = stop;
  }

  async save(): Promise<void> {
    const { desk, plan, service } = this;
    for (const name of this.#gone) this.#states.delete(name);
    await desk.saveStates(this.#states.values(), this.#gone, plan.id);
    await desk.records.addChanges(this.#changes);
    if (this.#pool && service) {
      const pools = desk.records.shelf('pools');
      await pools.put(service.name, poolState(this.#pool, await pools.get(service.name)));
    }
    await desk.records.saveProgress(plan.id, this.progress);
    await desk.records.saveStatus(this.record);
  }
}
