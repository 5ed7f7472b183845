import type { Decision, Trigger } from '../../knowledge/model/plan.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { planOperation } from '../../plan/planner/planner.js';
import type { Situation } from '../../plan/situation.js';

/** Plans for a finding or a timer. A fault in one operation becomes its reason, and holds up no other. */
export function planUnattended(situation: Situation, operation: string, trigger: Trigger, attempt: number): Decision {
  try {
    return planOperation(situation, operation, trigger, attempt);
  } catch (error) {
    return { kind: 'nothing', reasons: [`${operation} cannot be planned: ${messageOf(error)}`] };
  }
}
