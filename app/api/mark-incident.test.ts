import { expect, test } from 'vitest';
import { addPlan } from '../../knowledge/store/plans.js';
import { emptyStore } from '../../testing/store.js';
import { remedyOf } from './mark-incident.js';

const MINUTE = 60_000;
const marking = { time: 100 * MINUTE, lead: 40 * MINUTE };
const found = (kind) => ({ kind: 'finding', finding: { id: kind, kind } });

test('the plan that helped is the nearest of the service that succeeded, and was no routine one', async () => {
  const { db } = await emptyStore();
  const add = (id, minute, { service = 'shop', trigger = found('leak'), ...status } = {}) =>
    addPlan(db, {
      plan: { id, operation: id, createdAt: minute * MINUTE, trigger, steps: [{ service }], impact: [], guards: [] },
      status: { state: 'succeeded', ...status },
    });
  await add('too-early', 59);
  await add('failed', 100, { state: 'failed' });
  await add('elsewhere', 101, { service: 'search' });
  await add('nightly', 102, { trigger: { kind: 'timer' } });
  await add('shrink', 103, { trigger: found('surplus') });
  await add('in-vain', 104, { cleared: false });
  expect(await remedyOf(db, marking, 'shop')).toBeUndefined();
  await add('later', 150);
  await add('restart', 110, { trigger: { kind: 'manual' } });
  expect(await remedyOf(db, marking, 'shop')).toEqual({ id: 'restart', operation: 'restart' });
  expect(await remedyOf(db, { ...marking, plan: 'nightly' }, 'shop')).toMatchObject({ id: 'nightly' });
  await expect(remedyOf(db, { ...marking, plan: 'none' }, 'shop')).rejects.toThrow('There is no plan "none"');
  await db.destroy();
});
