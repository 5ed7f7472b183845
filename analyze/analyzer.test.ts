import { describe, expect, test } from 'vitest';
import { SimulatedFleet } from '../bench/diagnosis/fleet.js';
import { unobservedState } from '../knowledge/cms/fleet.js';
import { analyzeSite, dearer, DESIGN, HOUR, hoursOf, shopYaml, simulate, START, watching } from './analysis.fixture.js';
import { costSeries } from './capacity/cost-series.js';

const steady = { load: () => 100, restarts: 0 };
const sick = (sample, server, hours) => {
  if (server === 0 && hours > 1 && hours < 2.5) dearer(sample, 1.4);
  if (server === 1 && hours > 1.5) sample.memory += (hours - 1.5) * 500e6;
};
const stateOf = (name, changes) => ({ ...unobservedState(name, 'shop', false), ...changes });

describe('load and need', () => {
  test('load above what the servers carry is a shortage within three samples, with no history', () => {
    const run = watching(shopYaml(2, 'design: { transactions_per_server: 100 }'));
    for (const step of [1, 2, 3])
      run.push(
        'samples',
        ['web1', 'web2'].map((server) => ({ time: START + step * 10_000, server, transactions: 115 })),
      );
    run.analyzer.advance(START + 30_000);
    expect(run.opened('shortage')).toMatchObject([{ cause: 'demand', service: 'shop' }]);
    expect(run.services.at(-1)).toMatchObject({ transactions: 230, reporting: 2, serving: 2, capacity: 200 });
  });

  test('a shortage closes when its service gives up its metrics', () => {
    const design = 'design: { transactions_per_server: 10 }';
    const site = analyzeSite(shopYaml(2, design));
    const run = simulate(0.05, { servers: 2, ...steady }, design);
    expect([run.opened('shortage').length, run.closed('shortage').length]).toEqual([1, 0]);
    run.analyzer.setSite({ ...site, services: new Map([['shop', { ...site.services.get('shop'), metrics: 'none' }]]) });
    run.analyzer.advance(START + HOUR);
    expect([run.opened('shortage').length, run.closed('shortage').length]).toEqual([1, 1]);
  });

  test('what a server carries is learned where the design leaves it out', () => {
    expect(simulate(1, { servers: 3, ...steady }, '').needs.at(-1).capacityPerServer / (83 / 0.4)).toBeCloseTo(1, 1);
  });

  test('ten servers that fall silent are one finding, and nothing shrinks', () => {
    const fault = (sample, _, hours) => (sample.sent = hours < 1 || hours > 1.25);
    const run = simulate(1.5, { servers: 10, restarts: 0, load: () => 165, fault });
    expect(run.opened().map(({ kind, server, affected }) => [kind, server, affected.length])).toEqual([
      ['silent', undefined, 10],
    ]);
    expect(run.closed()).toHaveLength(1);
    expect(run.opened('surplus')).toEqual([]);
    expect(run.needs.find(({ time }) => hoursOf(time) > 1.1)).toMatchObject({ fresh: false, load: null });
  });

  test('a measured zero is a surplus', () => {
    expect(simulate(2, { servers: 10, restarts: 0, load: () => 0 }).opened('surplus')).toHaveLength(1);
  });

  test('servers that restart in turn cause no growth, and no load is filled in', () => {
    const fault = (sample, server, hours) => (sample.sent = Math.floor((hours - 1) * 60) !== server);
    const run = simulate(1.5, { servers: 4, restarts: 0, load: () => 40, fault });
    expect([...run.opened(), ...run.opened('shortage')]).toEqual([]);
    const partial = run.services.filter(({ reporting }) => reporting === 3);
    expect(partial.length).toBeGreaterThan(10);
    expect(Math.max(...partial.map(({ transactions }) => transactions))).toBeLessThan(150);
  });
});

describe('silence', () => {
  const onlyFirst = { servers: 4, ...steady, fault: (sample, server) => (sample.sent = server < 3) };

  test('a server that is on and has never reported is silent, and one that is off is not', () => {
    const run = watching(shopYaml(5));
    run.analyzer.setServerStates([stateOf('web5', { power: 'off' })], []);
    expect(run.run(new SimulatedFleet(onlyFirst), 0.2).opened()).toMatchObject([{ kind: 'silent', server: 'web4' }]);
  });

  test("after Headroom's own outage, silence counts from its return", () => {
    const fleet = new SimulatedFleet({ servers: 3, ...steady });
    const run = watching(shopYaml(3)).run(fleet, 0.2);
    run.analyzer.resume((fleet.time += HOUR));
    expect(run.run(fleet, 0.2).opened()).toEqual([]);
  });
});

describe('moving statistics', () => {
  test('impossible values are refused, and zero transactions give no cost', () => {
    const run = watching(shopYaml(1, 'design: { cpu: { idle: 0%, per_transaction: 5% } }'));
    const rows = [
      [1, 5],
      [1, 5],
      [1, NaN],
      [1, Infinity],
      [1, -3],
      [1, 5],
      [0, 2],
    ];
    run.push(
      'samples',
      rows.map(([transactions, cpu], step) => ({ time: START + step * 10_000, server: 'web1', transactions, cpu })),
    );
    run.analyzer.advance(START + 60_000);
    expect(run.analyzer.serverStatus()).toMatchObject([{ cpuCost: { mean: 5, design: 5 } }]);
    expect(run.services.at(-1).cpu_cost).toBeNull();
  });

  test('the status and the series agree with the textbook interval', () => {
    const samples = new SimulatedFleet({ servers: 1, ...steady }).next(100);
    const { cpu, transactions } = samples.columns;
    const costs = [...cpu].map((use, index) => (use - 2) / transactions[index]).slice(-40);
    const mean = costs.reduce((a, b) => a + b) / 40;
    const variance = costs.reduce((sum, cost) => sum + (cost - mean) ** 2, 0) / 39;
    const high = mean + 2.7079 * Math.sqrt(variance / 40);

    const run = watching(shopYaml(1));
    run.analyzer.push('samples', samples);
    run.analyzer.advance(START + 1_000_000);
    const { cpu: series } = costSeries(analyzeSite(shopYaml(1)).services.get('shop'), samples);
    const expected = {
      mean: expect.closeTo(mean, 9),
      variance: expect.closeTo(variance, 9),
      high: expect.closeTo(high, 5),
      design: 0.4,
    };
    expect(run.analyzer.serverStatus()[0].cpuCost).toMatchObject({ mean: expected.mean, design: 0.4 });
    expect({
      mean: series.mean[99],
      variance: series.variance[99],
      high: series.high[99],
      design: series.design,
    }).toEqual(expected);
    expect(series.cost[99]).toBeCloseTo(costs[39], 12);
  });
});

describe('time and crashes', () => {
  const options = { servers: 4, ...steady, fault: sick };
  const whole = simulate(3, options);

  test('the findings do not depend on the size of the steps', () => {
    const run = watching(shopYaml(4));
    run.analyzer.push('samples', new SimulatedFleet(options).next(1080));
    run.analyzer.advance(START + 3 * HOUR);
    expect(whole.opened().map(({ kind }) => kind)).toEqual(['cost-drift', 'leak', 'exhaustion']);
    expect(run.events).toEqual(whole.events);
  });

  test('a checkpoint carries on with the same findings and needs', () => {
    const fleet = new SimulatedFleet(options);
    const before = watching(shopYaml(4)).run(fleet, 1.5);
    const after = watching(shopYaml(4), { checkpoint: structuredClone(before.analyzer.checkpoint()) }).run(fleet, 1.5);
    expect([...before.events, ...after.events]).toEqual(whole.events);
    expect([...before.needs, ...after.needs]).toEqual(whole.needs);
  });

  test('with its state lost and findings open, there is no second notice and one recovery', () => {
    const fleet = new SimulatedFleet(options);
    const open = watching(shopYaml(4)).run(fleet, 2).opened();
    const after = watching(shopYaml(4), { open }).run(fleet, 1);
    expect(after.opened()).toEqual([]);
    expect(after.closed().map(({ id }) => id)).toEqual([open[0].id]);
  });

  test('an unusable checkpoint is refused', () => {
    expect(() => watching(shopYaml(1), { checkpoint: new Uint8Array([1, 2, 3]) })).toThrow();
  });

  test('while quiet it learns and says nothing', () => {
    const fleet = new SimulatedFleet(options);
    const run = watching(shopYaml(4));
    run.analyzer.quiet = true;
    run.run(fleet, 2);
    expect([run.events, run.needs, run.services]).toEqual([[], [], []]);
    run.analyzer.quiet = false;
    expect(run.run(fleet, 0.05).opened('cost-drift', 'leak')).toHaveLength(2);
  });

  test('an edit of the site keeps what was learned, and a removed service loses its findings', () => {
    const fleet = new SimulatedFleet(options);
    const run = watching(shopYaml(4)).run(fleet, 2);
    run.analyzer.setSite(
      analyzeSite(shopYaml(4, `design: ${DESIGN}, interval: 15s, detection: { tolerance: 80%, window: 20 }`)),
    );
    expect(
      run
        .run(fleet, 0.05)
        .closed()
        .map(({ kind }) => kind),
    ).toEqual(['cost-drift']);
    run.analyzer.setSite(analyzeSite('services: {}'));
    expect(run.run(fleet, 0.05).closed('leak')).toHaveLength(1);
  });
});

describe("the site's own queries", () => {
  const files = (cql) => ({ 'site.yaml': shopYaml(4), 'own.cql': cql });

  test('a row is a finding for as long as it holds', () => {
    const cql = `REGISTER QUERY means SELECT server, AVG(cpu_cost) AS cost FROM costs [RANGE 10 MINUTES] GROUP BY server;
      REGISTER QUERY dear SELECT server, cost FROM means WHERE cost > 0.5;`;
    const run = watching(files(cql), { siteQueries: 'too' }).run(
      new SimulatedFleet({ servers: 4, ...steady, fault: sick }),
      3,
    );
    expect(run.opened('query')[0]).toMatchObject({ query: 'dear', service: 'shop', server: 'web1' });
    expect(hoursOf(run.closed('query').at(-1).time)).toBeCloseTo(2.55, 1);
  });

  test.each([
    'REGISTER QUERY dear SELECT server FROM costs [RANGE 1 MINUTE] GROUP BY server HAVING AVG(cpu_cost) > 0;',
    'PUBLISH latest TO operator;',
  ])('on their own, they run the generated queries only once one is read: %s', (reading) => {
    const busy = 'REGISTER QUERY busy SELECT server FROM samples [RANGE 1 MINUTE] GROUP BY server HAVING MAX(cpu) > 0;';
    const fleet = new SimulatedFleet({ servers: 4, ...steady });
    const run = watching(files(busy), { siteQueries: 'only' }).run(fleet, 0.1);
    const judged = () => run.analyzer.queries().find(({ name }) => name === 'health').rowsIn;
    expect(run.opened('query').map(({ service }) => service)).toEqual(Array(4).fill('shop'));
    expect(judged()).toBe(0);
    run.analyzer.setSite(analyzeSite(files(busy + reading)));
    run.run(fleet, 0.25);
    expect(judged()).toBeGreaterThanOrEqual(4 * 90);
  });

  test('the name of a generated query cannot be taken', () => {
    expect(() => analyzeSite(files('REGISTER QUERY Health SELECT cpu FROM samples [NOW];'))).toThrow(/already/);
  });

  test('faults come with their place, and unbounded memory is refused', () => {
    expect(() => analyzeSite(files('\nREGISTER QUERY q SELECT cpuu FROM samples;'))).toThrow(
      /own\.cql:2:25: .*did you mean "cpu"/,
    );
    expect(() =>
      analyzeSite(files('REGISTER QUERY q SELECT a.cpu FROM samples a, samples b WHERE a.cpu = b.cpu;')),
    ).toThrow(/own\.cql:1:\d+: .*memory/);
  });
});
