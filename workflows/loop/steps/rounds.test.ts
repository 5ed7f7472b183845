import { expect, test } from 'vitest';
import { SimulatedDrivers } from '../../../execute/simulated/simulated-drivers.js';
import { Commands } from '../commands.js';
import { effectsOf } from '../effects.js';
import { byHand, operator, shopSite, START, wholeSite } from '../loop.fixture.js';
import { Loop } from '../loop.js';
import { MemoryStore } from '../memory-store.js';

/** Three hundred servers that are off and take an hour to boot, behind drivers whose every call takes time. */
async function slowStart(approval) {
  const text = shopSite(byHand('start', 'turn-on: { service: shop }'), { servers: 'web[1-300]' });
  const site = wholeSite(text.replace('boot: 5m', 'boot: 1h').replace('approval: auto', `approval: ${approval}`));
  let time = START;
  const drivers = new SimulatedDrivers(site, { now: () => time, isOn: () => false });
  drivers.world.mishapFor = () => void (time += 200);
  const store = new MemoryStore({ wake() {}, notice() {}, states() {} });
  const loop = new Loop({ store, site: () => site, drivers: () => drivers, now: () => time });
  const { plan, status } = await new Commands(loop).run('start', operator, 'once');
  return { loop, plan, status, world: drivers.world };
}

test('with slow drivers, confirming the first servers does not keep the last from starting', async () => {
  const { loop, plan, world } = await slowStart('auto');
  const stopping = new AbortController();
  const tick = world.mishapFor;
  world.mishapFor = () => void (tick(), loop.ports.now() > START + 600_000 && stopping.abort());
  const effects = effectsOf(loop, stopping.signal);
  await effects.review(plan.id);
  await expect(effects.perform(plan.id, 0)).rejects.toThrow('aborted');
  expect(world.effects).toHaveLength(300);
});

test('effects that are called out of turn do nothing to a plan that is not approved', async () => {
  const { loop, plan, status, world } = await slowStart('required');
  const effects = effectsOf(loop, new AbortController().signal);
  expect(await effects.perform(plan.id, 0)).toEqual({ kind: 'stop' });
  expect(await effects.stepsToUndo(plan.id)).toEqual([]);
  await effects.undo(plan.id, 0);
  await effects.finish(plan.id);
  expect([status.state, world.effects]).toEqual(['awaiting-approval', []]);
});
