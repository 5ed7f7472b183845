import type { Plan, Trigger } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { Desk } from './loop.js';
import { operationKey } from './pursuits.js';

const FIRST_REST_MS = 60_000;
const LONGEST_REST_MS = 1_800_000;
const FORGIVEN_MS = 6 * HOUR_MS;

/** After a plan that began and came to nothing, its operation rests, for twice as long each time. */
export async function noteSetback(desk: Desk, { operation, trigger }: Plan, isSetback: boolean): Promise<void> {
  if (trigger.kind === 'manual') return;
  const setbacks = desk.records.shelf('setbacks');
  const key = operationKey(operation, trigger);
  if (!isSetback) return setbacks.remove(key);
  const earlier = await setbacks.get(key);
  const count = earlier && desk.now < earlier.until + FORGIVEN_MS ? earlier.count : 0;
  await setbacks.put(key, {
    count: count + 1,
    until: desk.now + Math.min(LONGEST_REST_MS, FIRST_REST_MS * 2 ** count),
  });
}

/** When the operation may try again, if not yet. */
export async function restsUntil(desk: Desk, operation: string, trigger: Trigger): Promise<number | undefined> {
  const { until = 0 } = (await desk.records.shelf('setbacks').get(operationKey(operation, trigger))) ?? {};
  return desk.now < until ? until : undefined;
}
