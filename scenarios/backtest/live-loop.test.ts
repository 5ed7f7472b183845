import { expect, test } from 'vitest';
import { Simulation } from '../simulator/simulation.js';
import { growAndShrink, holidayTimers, MINUTE, shopSite, START } from './trial.fixture.js';

/** The analysis, the policy, the planner and the interpreter together, over ten servers. */
function simulate(parts, loadAt, options = {}) {
  const site = shopSite({ servers: 'web[01-10]: { service: shop, boot: 5m }', ...parts });
  const simulation = new Simulation(site, { start: START, approveAll: true, ...options });
  simulation.workload.loads.set('shop', (time) => loadAt((time - START) / MINUTE));
  const did = (action) => simulation.world.effects.filter((effect) => effect.action === action);
  return { simulation, did, until: (minute) => simulation.advanceTo(START + minute * MINUTE) };
}

test('a need that alternates between 4 and 5 servers every 2 minutes causes one start and no stop', async () => {
  const { did, until } = simulate({ operations: growAndShrink }, (minute) => (minute % 4 < 2 ? 330 : 410), {
    isOn: (name) => name <= 'web04',
  });
  await until(200);
  expect([did('turn-on').length, did('turn-off').length]).toEqual([1, 0]);
});

test('a timer that would leave 2 servers on a holiday leaves the 6 that the load needs, and says why', async () => {
  const { simulation, until } = simulate({ operations: holidayTimers }, () => 490);
  await until(70);
  expect(simulation.serving('shop')).toHaveLength(6);
  const { plan } = simulation.loop.plans().find((record) => record.plan.operation === 'holiday-rest');
  expect(plan.reasons.join(' ')).toContain('shop needs 6 servers');
});

test('load that doubles during a long drain cancels it at once, and starts the rest of the shortage', async () => {
  const service =
    'limits: { drain_timeout: 1h }, balancers: [{ driver: haproxy, address: "127.0.0.1:1", backend: shop }]';
  let doublesAt = Infinity;
  const options = { isOn: (name) => name <= 'web06', drainMs: 45 * MINUTE };
  const { simulation, did, until } = simulate(
    { operations: growAndShrink, service },
    (minute) => (minute < doublesAt ? 330 : 660),
    options,
  );
  await until(20);
  expect(simulation.serving('shop')).toHaveLength(4);

  doublesAt = 20.01;
  // The first sample of it is at 20:10, and this is one interval later.
  await until(20 + 20 / 60);
  expect(simulation.serving('shop')).toHaveLength(6);
  await until(70);
  expect([simulation.serving('shop').length, did('turn-on').length, did('turn-off').length]).toEqual([8, 2, 0]);
});
