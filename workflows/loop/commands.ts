import type { Actor } from '../../knowledge/model/actor.js';
import type { Control } from '../../knowledge/model/loop-state.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Decision } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { dryRun } from '../../plan/planner/dry-run.js';
import { approvePlan, cancelPlan, notWaiting, rejectPlan, type Answer } from './approvals.js';
import { resetBreaker } from './breaker.js';
import { clearControl, setControls, type NewControl } from './controls.js';
import type { Loop } from './loop.js';
import { readPresentSettings } from './present-settings.js';
import { runByHand } from './proposals.js';

const SETTINGS_TIMEOUT_MS = 10_000;

type Parameters = Readonly<Record<string, string>>;

/** What people can ask of the loop. Each is one transaction, with its audit entry, and works on any node. */
export class Commands {
  constructor(private readonly loop: Loop) {}

  async approve(id: string, actor: Actor, digest: string, comment?: string): Promise<void> {
    // The refusal comes after the commit, so that a plan found to be stale stays ended.
    if (!(await this.loop.transact((desk) => approvePlan(desk, id, actor, digest, comment)))) {
      throw notWaiting(await this.loop.transact((desk) => desk.requirePlan(id)));
    }
  }

  reject(id: string, actor: Actor, answer: Answer = {}): Promise<void> {
    return this.loop.transact((desk) => rejectPlan(desk, id, actor, answer));
  }

  cancel(id: string, actor: Actor, answer: Answer & { readonly keep?: boolean } = {}): Promise<void> {
    return this.loop.transact((desk) => cancelPlan(desk, id, actor, answer));
  }

  /** `request` names this run, so that asking twice makes one plan. */
  async run(
    operation: string,
    actor: Actor,
    request: string,
    parameters: Parameters = {},
  ): Promise<PlanRecord | Extract<Decision, { kind: 'nothing' }>> {
    await readPresentSettings(this.loop, operation, AbortSignal.timeout(SETTINGS_TIMEOUT_MS));
    return this.loop.transact((desk) =>
      runByHand(desk, operation, { kind: 'manual', request, by: actor.name, parameters }),
    );
  }

  /** What the operation would do now. No plan is stored. */
  async dryRun(
    operation: string,
    given: { readonly parameters?: Parameters; readonly finding?: string } = {},
  ): Promise<Decision> {
    await readPresentSettings(this.loop, operation, AbortSignal.timeout(SETTINGS_TIMEOUT_MS));
    return this.loop.transact(async (desk) => {
      const finding = given.finding === undefined ? undefined : await desk.records.finding(given.finding);
      if (given.finding !== undefined && !finding)
        throw new UserError(`There is no finding ${given.finding}.`, 'missing');
      return dryRun(await desk.situation(), operation, { parameters: given.parameters, finding });
    });
  }

  setControls(actor: Actor, controls: readonly NewControl[]): Promise<void> {
    return this.loop.transact((desk) => setControls(desk, actor.name, controls));
  }

  /** Refuses if none of the subjects has such a control. */
  clearControls(
    actor: Actor,
    kind: Exclude<Control['kind'], 'breaker'>,
    subjects: readonly string[],
    reason?: string,
  ): Promise<void> {
    return this.loop.transact(async (desk) => {
      let isAnyCleared = false;
      for (const subject of subjects)
        isAnyCleared = (await clearControl(desk, actor.name, kind, subject, reason)) || isAnyCleared;
      const where = subjects[0] === '*' ? 'the whole site' : `"${subjects[0]}"`;
      if (!isAnyCleared)
        throw new UserError(`There is no ${kind} on ${where}; "headroom controls" lists what is in force.`, 'missing');
    });
  }

  resetBreaker(actor: Actor, service: string, reason?: string): Promise<void> {
    return this.loop.transact((desk) => resetBreaker(desk, actor.name, service, reason));
  }
}
