import { messageOf } from '../../knowledge/model/user-error.js';
import { reviewPlan } from './approvals.js';
import { assessPlan, finishPlan } from './ending.js';
import type { Effects } from './interpreter.js';
import type { Loop } from './loop.js';
import { readPresentSettings } from './present-settings.js';
import { proposePlan } from './proposals.js';
import { workOnStep } from './steps/rounds.js';
import { stepsToUndo } from './steps/undo.js';
import { fireTimers } from './timers.js';

/** A slow ping delays the next timer by no more than this. */
const HEARTBEAT_TIMEOUT_MS = 5000;

/** What the interpreter's calls do. `signal` aborts when the caller is going away; what is done by then is kept. */
export function effectsOf(loop: Loop, signal: AbortSignal): Effects {
  return {
    async propose(plan) {
      const request = await loop.transact(({ records }) => records.shelf('plan_requests').get(plan));
      if (!request) return;
      await readPresentSettings(loop, request.operation, signal);
      await loop.transact((desk) => proposePlan(desk, plan));
    },
    review: (plan) => loop.transact((desk) => reviewPlan(desk, plan)),
    perform: (plan, step) => workOnStep(loop, plan, { direction: 'do', step }, signal),
    stepsToUndo: (plan) => loop.transact((desk) => stepsToUndo(desk, plan)),
    async undo(plan, step) {
      const outcome = await workOnStep(loop, plan, { direction: 'undo', step }, signal);
      return outcome.kind === 'wait' ? outcome : { kind: 'done' };
    },
    finish: (plan) => loop.transact((desk) => finishPlan(desk, plan)),
    assess: (plan) => loop.transact((desk) => assessPlan(desk, plan)),
    fireTimers: () => loop.transact(fireTimers),
    async heartbeat() {
      if (!loop.ports.site().heartbeat) return;
      try {
        await loop.ports.drivers().heartbeat(AbortSignal.any([signal, AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS)]));
      } catch (error) {
        loop.ports.logger?.warn({}, `The heartbeat was not delivered: ${messageOf(error)}`);
      }
    },
  };
}
