import { describe, expect, test } from 'vitest';
import { Noise, SimulatedFleet } from '../../../bench/diagnosis/fleet.js';
import { unobservedState } from '../../../knowledge/cms/fleet.js';
import { HOUR, hoursOf, shopYaml, simulate, START, watching } from '../../analysis.fixture.js';

const GiB = 2 ** 30;
const steady = { load: () => 100, restarts: 0 };

/** One server's rows, a step apart; `at` gives the measures from the step's number. */
function single(settings, steps, stepMs, at) {
  const run = watching(shopYaml(1, `interval: ${stepMs}ms, ${settings}`));
  const random = new Noise(5);
  run.push(
    'samples',
    Array.from({ length: steps }, (_, step) => ({ time: START + step * stepMs, server: 'web1', ...at(step, random) })),
  );
  run.analyzer.advance(START + (steps - 1) * stepMs);
  return run;
}

describe('a healthy fleet', () => {
  test.each([
    { seed: 11 },
    { seed: 12, noise: 0.12, correlation: 0.85, tail: 4 },
    { seed: 13, garbage: 0, load: (hours) => (hours % 8 < 3 ? 0.2 : 90) },
    { seed: 14, garbage: 400e6, load: (hours) => [15, 70, 20, 120, 35][Math.floor(hours * 12) % 5] },
  ])('raises nothing through a night and a morning (%o)', (options) => {
    expect(simulate(12, { servers: 4, restarts: 2, ...options }).opened()).toEqual([]);
  });
});

describe('leaks', () => {
  test('one under a sawtooth is found in minutes, is one finding, and closes at the restart', () => {
    const fault = (sample, server, hours) => {
      if (server === 1 && hours > 6 && hours < 9) sample.memory += (hours - 6) * 250e6;
      if (server === 1 && hours >= 9 && hours < 9.02) sample.sent = false;
    };
    const run = simulate(10, { servers: 3, restarts: 0, fault });
    expect(run.opened('leak')).toMatchObject([
      { cause: 'leak', server: 'web2', affected: ['web2'], resource: 'memory' },
    ]);
    expect(hoursOf(run.opened('leak')[0].time)).toBeLessThan(6.4);
    expect(run.closed().map(({ kind, time }) => [kind, hoursOf(time) < 9.1])).toEqual([
      ['leak', true],
      ['exhaustion', true],
    ]);
    const { evidence } = run.events.findLast(
      ({ change, finding }) => change === 'updated' && finding.kind === 'exhaustion',
    ).finding;
    const peak = 600e6 + 2.5e6 * 60 + 100e6;
    const truth = START + (6 + (4e9 - peak) / 250e6) * HOUR;
    expect(Date.parse(evidence.runs_out_earliest)).toBeLessThan(truth);
    expect(Date.parse(evidence.runs_out_latest)).toBeGreaterThan(truth);
  });

  test('one that begins on every server is one finding', () => {
    const run = simulate(4, {
      servers: 10,
      ...steady,
      fault: (sample, _, hours) => (sample.memory += Math.max(0, hours - 3) * 300e6),
    });
    expect(run.opened('leak').map(({ server, affected }) => [server, affected.length])).toEqual([[undefined, 10]]);
  });

  test('50 MiB an hour for days is never learned', () => {
    const run = single('', 2 * 1440, 60_000, (step, random) => ({
      transactions: 100,
      memory: 1e9 + (step / 60) * 50 * 2 ** 20 + 5e6 * random.normal(),
    }));
    expect(run.opened('leak')).toHaveLength(1);
    expect(run.closed()).toEqual([]);
    expect(run.opened('leak')[0].evidence.bytes_per_hour / 2 ** 20).toBeCloseTo(50, -1);
    expect(hoursOf(Date.parse(run.opened('leak')[0].evidence.runs_out))).toBeCloseTo(57, -1);
    expect(run.opened('exhaustion')).toMatchObject([{ cause: 'leak' }]);
  });

  test('a slow one is found with nothing but memory', () => {
    const run = single('', 1800, 60_000, (step, random) => ({
      memory: 2e9 + (step / 60) * 8e6 + 40e6 * random.student(4),
    }));
    expect(run.opened()).toMatchObject([{ kind: 'leak' }]);
  });

  test('memory that follows the day, with no load given, is no leak', () => {
    const at = (step, random) => ({
      memory: 2e9 * (1 - 0.3 * Math.cos((2 * Math.PI * step) / 288)) + 30e6 * random.normal(),
    });
    expect(single('', 10 * 288, 300_000, at).opened()).toEqual([]);
  });

  test('a step to a new level is no leak', () => {
    const at = (step, random) => ({ transactions: 100, memory: (step < 1000 ? 1e9 : 1.3e9) + 5e6 * random.normal() });
    expect(single('', 3000, 10_000, at).opened()).toEqual([]);
  });
});

describe('heaps', () => {
  const heap = (level) =>
    single('design: { memory: { model: heap, limit: 24 GiB } }', 10 * 240, 15_000, (step, random) => ({
      transactions: 100 + 10 * random.normal(),
      memory: GiB * (level(step / 240) + 0.05 * random.normal()),
    }));

  test.each([
    ['quickly', (hours) => 14 - 12 * Math.exp(-3 * hours)],
    ['slowly', (hours) => 14 - 12 * Math.exp(-hours / 2)],
    ['in a straight line', (hours) => Math.min(19, 2 + 9 * hours)],
  ])('one that rises %s to a plateau is healthy', (_, level) => {
    expect(heap(level).opened()).toEqual([]);
  });

  test('a floor that keeps rising is a leak, timed against the limit of the heap', () => {
    const [leak, ...others] = heap((hours) => 6 + hours).opened('leak');
    expect(others).toEqual([]);
    expect(leak.evidence.limit).toBe(24 * GiB);
    expect(hoursOf(Date.parse(leak.evidence.runs_out))).toBeCloseTo(18, 0);
  });
});

describe('a small process sampled every second', () => {
  const design = 'design: { memory: { idle: 70 MB, per_transaction: 0.2 MB } }';
  const warming = (step) => 85e6 - 40e6 * Math.exp(-step / 15);

  test('its warm-up is no leak', () => {
    expect(
      single(design, 600, 1000, (step, random) => ({
        transactions: 50,
        memory: warming(step) + 1e6 * random.normal(),
      })).opened(),
    ).toEqual([]);
  });

  test.each([design, ''])('a leak from its first half minute is named, and is nothing else (%s)', (settings) => {
    const at = (step, random) => ({
      transactions: 50,
      memory: 80e6 + Math.max(0, step - 25) * 3e6 + 3e5 * random.normal(),
    });
    const run = single(settings, 120, 1000, at);
    expect(run.opened().map(({ kind }) => kind)).toEqual(['leak', 'exhaustion']);
    expect((run.opened()[0].time - START) / 1000).toBeLessThanOrEqual(50);
  });

  test('2 MB a second is named within half a minute, and closes once it is restarted', () => {
    const run = single(design, 100, 1000, (step, random) => ({
      transactions: 50,
      memory: warming(step) + Math.max(0, step - 60) * 2e6 + 1e6 * random.normal(),
    }));
    expect((run.opened('leak')[0].time - START) / 1000).toBeLessThan(90);
    run.analyzer.setServerStates([{ ...unobservedState('web1', 'shop', false), since: START + 100_000 }], []);
    run.push('samples', [{ time: START + 101_000, server: 'web1', transactions: 50, memory: warming(0) }]);
    run.analyzer.advance(START + 101_000);
    expect(run.closed('leak')).toHaveLength(1);
  });
});

test('CPU that load drives towards its ceiling is an exhaustion', () => {
  const run = watching(shopYaml(3)).run(
    new SimulatedFleet({ servers: 3, restarts: 0, noise: 0.02, load: (hours) => 60 + 360 * hours }),
    0.5,
  );
  expect(run.opened()).toMatchObject([{ kind: 'exhaustion', resource: 'cpu', cause: 'demand' }]);
});
