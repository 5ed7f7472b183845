import { describe, expect, test } from 'vitest';
import { inputStreams } from '../../../knowledge/model/streams.js';
import { batchFromRows } from '../../cql/batch.js';
import { SimulatedFleet } from '../../../bench/diagnosis/fleet.js';
import { dearer, DESIGN, HOUR, hoursOf, shopYaml, simulate, START, watching } from '../../analysis.fixture.js';

const steady = { load: () => 100, restarts: 0 };
const brief = (findings) =>
  findings.map(({ kind, cause, server, affected }) => [kind, cause, server ?? affected.length]);

describe('cost per transaction', () => {
  test('one dear server is a host fault, found in minutes and closed when it ends', () => {
    const fault = (sample, server, hours) => server === 2 && hours > 1 && hours < 2 && dearer(sample, 1.3);
    const run = simulate(2.5, { servers: 6, ...steady, fault });
    expect(brief(run.opened())).toEqual([['cost-drift', 'host', 'web3']]);
    const [drift] = run.opened();
    expect(hoursOf(drift.time)).toBeLessThan(1.06);
    expect(hoursOf(drift.began)).toBeCloseTo(1, 1);
    expect(drift.summary).toMatch(
      /web3: a transaction costs 0\.\d+% of CPU, \d+(\.\d)?% above the design value of 0\.4%/,
    );
    expect(hoursOf(run.closed()[0].time)).toBeCloseTo(2.05, 1);
  });

  test('a rise on every server is one regression, and names the deploy at which it began', () => {
    const run = watching(shopYaml(12));
    run.push('deploys', [
      { time: START + 0.2 * HOUR, service: 'shop', version: 'v1' },
      { time: START + HOUR, service: 'shop', version: 'v2' },
    ]);
    run.run(
      new SimulatedFleet({ servers: 12, ...steady, fault: (sample, _, hours) => hours > 1 && dearer(sample, 1.25) }),
      1.5,
    );
    expect(run.opened()).toMatchObject([{ kind: 'cost-drift', cause: 'regression', server: undefined }]);
    expect(run.events.findLast(({ finding }) => finding.kind === 'cost-drift').finding.affected).toHaveLength(12);
    expect(run.opened()[0]).toMatchObject({
      evidence: { deploy: 'v2' },
      summary: expect.stringContaining('the deploy of v2'),
    });
    expect(run.needs.at(-1).capacityPerServer).toBeCloseTo(160, -1);
  });

  test('a deploy that is recorded after the finding has opened is named in it', () => {
    const fleet = new SimulatedFleet({
      servers: 2,
      ...steady,
      fault: (sample, _, hours) => hours > 1 && dearer(sample, 1.25),
    });
    const run = watching(shopYaml(2)).run(fleet, 1.25);
    const named = () => run.events.findLast(({ finding }) => finding.kind === 'cost-drift').finding.evidence.deploy;
    expect(named()).toBeUndefined();
    const deploys = batchFromRows(inputStreams.deploys.columns, [
      { time: START + HOUR, service: 'shop', version: 'v2' },
    ]);
    run.analyzer.receive('deploys', deploys, { after: fleet.time, until: fleet.time + 40_000 });
    run.run(fleet, 0.01);
    expect([named(), run.opened().length]).toEqual(['v2', 1]);
  });

  test('in strongly correlated noise a step is found by its jump, and a burst as tall is no drift', () => {
    const fault = (sample, server, hours) =>
      hours > 2.5 && (server === 0 || hours < 2.5 + 45 / 3600) && dearer(sample, 1.4);
    const run = simulate(2.75, { servers: 3, ...steady, noise: 0.04, correlation: 0.9, bursts: 0, fault });
    expect(brief(run.opened())).toEqual([['cost-drift', 'host', 'web1']]);
    expect(hoursOf(run.opened()[0].time)).toBeLessThan(2.5 + 2 / 60);
  });

  test('a cost that was above the design from the first sample is found', () => {
    const run = simulate(1, { servers: 4, ...steady, fault: (sample) => dearer(sample, 1.3) });
    expect(brief(run.opened())).toEqual([['cost-drift', 'regression', 4]]);
  });

  test('a cost that creeps up with no design is not learned', () => {
    const fault = (sample, _, hours) => dearer(sample, 1 + Math.max(0, hours - 1) * 0.05);
    expect(brief(simulate(8, { servers: 1, ...steady, fault }, '').opened())).toEqual([
      ['cost-drift', 'regression', 'web1'],
    ]);
  });

  test.each(['0%', '0.1%'])('a tolerance of %s finds a large rise as soon as a wider one does', (tolerance) => {
    const fault = (sample, _, hours) => hours > 1.5 && dearer(sample, 1.3);
    const run = simulate(1.55, { servers: 1, ...steady, fault }, `detection: { tolerance: ${tolerance} }`);
    expect(run.opened('cost-drift').at(-1).evidence.excess).toBeCloseTo(0.3, 1);
  });

  test('a rise on the only server that is on lowers what a server carries', () => {
    const run = watching(shopYaml(3));
    const off = { service: 'shop', power: 'off', ready: false, traffic: 'drained', since: 0 };
    run.analyzer.setServerStates(
      ['web2', 'web3'].map((name) => ({ ...off, name })),
      [],
    );
    run.run(
      new SimulatedFleet({ servers: 1, ...steady, fault: (sample, _, hours) => hours > 1 && dearer(sample, 1.25) }),
      1.5,
    );
    expect(run.needs.at(-1).capacityPerServer).toBeCloseTo(160, -1);
  });

  test('a design that is a few percent off, or whose idle cost is, raises nothing', () => {
    const fault = (sample) => (dearer(sample, 1.04), (sample.cpu += 1));
    expect(simulate(8, { servers: 4, fault }).opened()).toEqual([]);
  });

  test('a cost well under the design is one overdesign', () => {
    const run = simulate(2, { servers: 5, ...steady, fault: (sample) => dearer(sample, 0.7) });
    expect(brief(run.opened())).toEqual([['overdesign', undefined, 5]]);
  });

  test('memory that costs more for each transaction is a drift, and no leak', () => {
    const fault = (sample, server, hours) =>
      server === 0 && hours > 2 && (sample.memory += 1.5e6 * sample.transactions);
    const run = simulate(5, { servers: 3, ...steady, fault });
    expect(run.opened()).toMatchObject([{ kind: 'cost-drift', resource: 'memory', server: 'web1' }]);
  });

  test('the t-test takes its level and window from the service', () => {
    const options = { servers: 1, ...steady, bias: 0, correlation: 0, bursts: 0 };
    const alarms = (alpha, fault) =>
      simulate(
        1.5,
        { ...options, fault },
        `design: { cpu: { idle: 2%, per_transaction: 0.4% } }, detection: { method: t-test, alpha: ${alpha}, window: 20, direction: above }`,
      ).opened('cost-drift');
    expect(alarms(0.1).length).toBeGreaterThan(2);
    expect(alarms(0.000001)).toEqual([]);
    expect(alarms(0.000001, (sample, _, hours) => hours > 1 && dearer(sample, 1.2))).toMatchObject([
      { evidence: { window: 20 } },
    ]);
  });
});

describe('bursts and variance', () => {
  test('a burst of under a minute is a spike and no drift', () => {
    const fault = (sample, server, hours) => server === 0 && hours > 1.001 && hours < 1.012 && dearer(sample, 2);
    const run = simulate(1.2, { servers: 3, ...steady, bursts: 0, fault });
    expect(run.opened()).toEqual([]);
    expect(run.opened('spike')).toMatchObject([{ server: 'web1', evidence: { seconds: 40 } }]);
    expect(run.closed('spike')).toHaveLength(1);
  });

  test('a step that is about as tall as the least spike is a drift and no spike', () => {
    const fault = (sample, _, hours) => hours > 1 && dearer(sample, 1.41);
    const run = simulate(1.1, { servers: 6, ...steady, noise: 0.02, bias: 0, bursts: 0, fault });
    expect(run.opened('spike', 'cost-drift').map(({ kind }) => kind)).toEqual(['cost-drift']);
  });

  test('a burst every ten minutes becomes a habit', () => {
    const fault = (sample, _, hours) => hours > 1 && Math.round(hours * 360) % 60 < 3 && dearer(sample, 2.3);
    expect([1, 2, 3]).toContain(simulate(3, { servers: 1, ...steady, bursts: 0, fault }).opened('spike').length);
  });

  test.each([
    `design: ${DESIGN}`,
    'design: { cpu: { idle: 2%, per_transaction: 0.4% } }, detection: { variation_limit: 20% }',
  ])('a cost that starts to swing is unstable (%s)', (settings) => {
    const fault = (sample, server, hours) =>
      server === 0 && hours > 2 && dearer(sample, 1 + 0.5 * Math.sin(hours * 700));
    expect(brief(simulate(3, { servers: 3, ...steady, fault }, settings).opened())).toEqual([
      ['unstable', 'host', 'web1'],
    ]);
  });
});

describe('peers', () => {
  test('a server with half the load of its peers is out of balance', () => {
    const fault = (sample, server, hours) => {
      if (server > 0 || hours < 0.5) return;
      sample.memory -= 1.25e6 * sample.transactions;
      sample.transactions /= 2;
      dearer(sample, 0.5);
    };
    expect(simulate(1.5, { servers: 5, ...steady, fault }).opened()).toMatchObject([
      { kind: 'imbalance', cause: 'host', server: 'web1', resource: 'transactions' },
    ]);
  });

  test('the time that a server spends off does not count towards an imbalance', () => {
    let isLight = true;
    const fault = (sample, server) => server === 0 && isLight && ((sample.transactions /= 2), dearer(sample, 0.5));
    const fleet = new SimulatedFleet({ servers: 5, ...steady, fault });
    const run = watching(shopYaml(5)).run(fleet, 0.15);
    const turn = (power) =>
      run.analyzer.setServerStates(
        [{ name: 'web1', service: 'shop', power, ready: true, traffic: 'joined', since: fleet.time }],
        [],
      );
    turn('off');
    run.run(fleet, 0.5);
    turn('on');
    isLight = false;
    expect(run.run(fleet, 0.5).opened('imbalance')).toEqual([]);
  });

  test('a server dearer than its peers, though within the design, is out of balance', () => {
    const fault = (sample, server) => dearer(sample, server === 0 ? 1.02 : 0.8);
    expect(simulate(1, { servers: 5, ...steady, fault }).opened('imbalance', 'cost-drift')).toMatchObject([
      { kind: 'imbalance', server: 'web1', resource: 'cpu' },
    ]);
  });
});

describe('dependencies', () => {
  const tiers = `
services:
  shop: { design: ${DESIGN}, depends_on: [api] }
  api: { design: ${DESIGN}, depends_on: [db] }
  db: { design: ${DESIGN}, reserve: { servers: 0 } }
servers:
  web[1-4]: { service: shop }
  api[1-4]: { service: api }
  db[1-2]: { service: db }
`;

  test('waiting tiers name the one that is short, and do not grow though their requests pile up', () => {
    const waits = (sample, _, hours) => hours > 1 && ((sample.latency *= 3), (sample.transactions *= 3));
    const fleets = [
      new SimulatedFleet({ servers: 4, restarts: 0, load: () => 80, fault: waits }),
      new SimulatedFleet({ servers: 4, restarts: 0, load: () => 80, fault: waits, prefix: 'api', seed: 2 }),
      new SimulatedFleet({ servers: 2, restarts: 0, load: (hours) => (hours > 1 ? 235 : 100), prefix: 'db', seed: 3 }),
    ];
    const run = watching(tiers);
    for (const fleet of fleets) run.analyzer.push('samples', fleet.next(480));
    run.analyzer.advance(fleets[0].time);
    const slowdowns = run
      .opened('slowdown')
      .map(({ service, cause, evidence }) => [service, cause, evidence.waits_for]);
    expect(slowdowns.sort()).toEqual([
      ['api', 'dependency', 'db'],
      ['shop', 'dependency', 'db'],
    ]);
    expect(run.opened('shortage').map(({ service }) => service)).toEqual(['db']);
  });

  test('latency that a dearer transaction explains is no slowdown', () => {
    const fault = (sample, _, hours) => hours > 1 && (dearer(sample, 1.4), (sample.latency *= 2));
    expect(brief(simulate(1.5, { servers: 4, ...steady, fault }).opened())).toEqual([['cost-drift', 'regression', 4]]);
  });
});

describe('request mix', () => {
  /** Reads cost 5 ms and searches 100, on ten cores. After an hour searches go from 5% to 6.5%. */
  function mixed(design, { withClasses = true, release = 1, searchesAfter = 0.065 } = {}) {
    const run = watching(
      shopYaml(
        10,
        `reserve: { servers: 0 }, design: { transactions_per_server: 700, cpu: { idle: 2%, per_transaction: ${design} } }`,
      ),
    );
    for (let step = 1; step <= 540; step++) {
      const time = START + step * 10_000;
      const rows = Array.from({ length: 10 }, (_, index) => {
        const wobble = (phase) => Math.sin(step * phase + 7 * index);
        const transactions = 600 + 20 * wobble(0.7);
        const searches = transactions * (step > 360 ? searchesAfter : 0.05) * (1 + 0.03 * wobble(1.9));
        const work = (0.05 * (transactions - searches) + searches) * (step > 360 ? release : 1);
        return { time, server: `web${index + 1}`, transactions, searches, cpu: 2 + work * (1 + 0.02 * wobble(2.3)) };
      });
      run.push('samples', rows);
      const split = (row) => [
        { ...row, class: 'read', transactions: row.transactions - row.searches },
        { ...row, class: 'search', transactions: row.searches },
      ];
      if (withClasses) run.push('classes', rows.flatMap(split));
      run.analyzer.advance(time);
    }
    return run;
  }
  const shortageOf = (run) => run.events.findLast(({ finding }) => finding.kind === 'shortage')?.finding;

  test.each(['{ read: 0.05%, search: 1% }', '0.0975%'])(
    'with classes, a dearer mix is a shortage and blames no release (%s)',
    (design) => {
      const run = mixed(design);
      expect(run.opened()).toEqual([]);
      expect(shortageOf(run)).toMatchObject({
        cause: 'mix',
        state: 'open',
        summary: expect.stringMatching(/search has gone from 5(\.\d+)?% to 6\.\d+%/),
      });
    },
  );

  test.each(['{ read: 0.05%, search: 1% }', '0.0975%'])(
    'with classes, a release is still a regression (%s)',
    (design) => {
      const run = mixed(design, { release: 1.2, searchesAfter: 0.05 });
      expect(run.opened()).toMatchObject([
        { cause: 'regression', summary: expect.stringContaining('does not explain it') },
      ]);
      expect(shortageOf(run).cause).toBe('regression');
    },
  );

  test('without classes, the finding says that it may be either', () => {
    expect(mixed('0.0975%', { withClasses: false }).opened()).toMatchObject([
      { kind: 'cost-drift', summary: expect.stringContaining('either a regression or a dearer mix') },
    ]);
  });
});
