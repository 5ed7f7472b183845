import type { AggregateDefinition } from '../../cql/types.js';
import type { Baseline } from './baseline.js';
import { LeakTracker } from './leak.js';
import type { Cursor } from './record.js';
import { ShiftTracker } from './shift.js';
import { FadingTrend } from './trend.js';

type Readers<Tracker> = Record<string, (tracker: Tracker) => number>;
type Results<Of> = { readonly [Name in keyof Of]: number | null };

const orNull = (time: number): number => time || NaN;
const whenKnown = (baseline: Baseline, value: number): number => (baseline.count > 0 ? value : NaN);

const shiftResults = {
  samples: ({ baseline }) => baseline.count,
  idle: ({ baseline }) => whenKnown(baseline, baseline.idle),
  cost: ({ baseline }) => whenKnown(baseline, baseline.cost),
  load: ({ baseline, usualLoad }) => whenKnown(baseline, usualLoad),
  error: ({ baseline, usualLoad }) => whenKnown(baseline, baseline.error(usualLoad)),
  reference_idle: ({ baseline, referenceIdle }) => whenKnown(baseline, referenceIdle),
  reference_cost: ({ baseline, referenceCost }) => whenKnown(baseline, referenceCost),
  since: ({ changed, first }) => orNull(changed || first),
  changed: ({ changed }) => orNull(changed),
  settled: ({ settled }) => settled,
  suspicion: ({ suspicion }) => suspicion,
} satisfies Readers<ShiftTracker>;

const costResults = {
  ...shiftResults,
  noise: ({ baseline, usualLoad }) => whenKnown(baseline, baseline.noiseAt(usualLoad)),
  unrest: ({ unrest }) => unrest,
  spike_began: ({ bursts }) => orNull(bursts.lastBegan),
  spike_ended: ({ bursts }) => orNull(bursts.lastEnded),
  spike_height: ({ bursts }) => orNull(bursts.lastHeight),
} satisfies Readers<ShiftTracker>;

const leakResults = {
  samples: ({ age }) => age,
  idle: ({ baseline }) => whenKnown(baseline, baseline.idle),
  cost: ({ baseline, hasLoad }) => (hasLoad ? whenKnown(baseline, baseline.cost) : NaN),
  load: ({ baseline }) => whenKnown(baseline, baseline.meanLoad),
  error: ({ baseline }) => whenKnown(baseline, baseline.error(baseline.meanLoad)),
  since: ({ changed, first }) => orNull(changed || first),
  suspicion: ({ suspicion }) => suspicion,
  leaks: ({ leaking }) => leaking,
  has_leaked: ({ hasLeaked }) => hasLeaked,
  began: ({ leaking, began }) => (leaking ? began : NaN),
  growth: (tracker) => (tracker.leaking ? tracker.growth : NaN),
  rate: (tracker) => (tracker.leaking ? 1000 * tracker.rate.slope : NaN),
  rate_error: (tracker) => (tracker.leaking ? 1000 * tracker.rate.error : NaN),
  level: ({ lastMemory, sawtooth }) => orNull(lastMemory) + sawtooth.swing,
  busiest: ({ baseline, cost, lastLoad }) => Math.max(0, cost * (baseline.highLoad - lastLoad)),
} satisfies Readers<LeakTracker>;

const trendResults = {
  level: ({ level }) => level,
  rate: ({ slope }) => 1000 * slope,
  fit: ({ fit }) => fit,
} satisfies Readers<FadingTrend>;

export type ShiftResults = Results<typeof shiftResults>;
export type CostResults = Results<typeof costResults>;
export type LeakResults = Results<typeof leakResults>;
export type TrendResults = Results<typeof trendResults>;

export const resultNames = {
  cost_shift: Object.keys(costResults),
  latency_shift: Object.keys(shiftResults),
  memory_growth: Object.keys(leakResults),
  fading_trend: Object.keys(trendResults),
};

function reading<Tracker extends Cursor>(
  tracker: Tracker,
  readers: Readers<Tracker>,
): Pick<AggregateDefinition, 'results' | 'result' | 'takesNulls' | 'version'> {
  const inOrder = Object.values(readers);
  return {
    takesNulls: true,
    version: 6,
    results: Object.keys(readers),
    // A group's results are read one after another, and moving a tracker costs more than reading it.
    result: (state, at, index) =>
      inOrder[index]!(tracker.base === at && tracker.cells === state ? tracker : tracker.at(state, at)),
  };
}

/**
 * The statistics that SQL lacks, for generated queries and for users' own.
 * `onNews` is called when one of them reaches a conclusion, so that their results need not be polled at every sample.
 */
export function capacityAggregates(onNews: () => void = () => {}): Record<string, AggregateDefinition> {
  const [cpu, latency] = [new ShiftTracker('cpu'), new ShiftTracker('latency')];
  const memory = new LeakTracker();
  const trend = new FadingTrend();
  const design = { idle: NaN, cost: NaN, limit: NaN, isHeap: false };
  return {
    cost_shift: {
      ...reading(cpu, costResults),
      arity: 8,
      size: ShiftTracker.size,
      add(state, at, time, use, load, idle, cost, tolerance, started, warmup) {
        const before = cpu.at(state, at).changed + cpu.bursts.lastEnded;
        cpu.add(time, use, load, idle, cost, tolerance, started, warmup);
        if (cpu.changed + cpu.bursts.lastEnded !== before) onNews();
      },
    },
    latency_shift: {
      ...reading(latency, shiftResults),
      arity: 5,
      size: ShiftTracker.size,
      add(state, at, time, seconds, load, started, warmup) {
        if (!(seconds >= 0)) return;
        const before = latency.at(state, at).changed;
        latency.add(time, seconds, load, NaN, NaN, 0.25, started, warmup);
        if (latency.changed !== before) onNews();
      },
    },
    memory_growth: {
      ...reading(memory, leakResults),
      arity: 10,
      size: LeakTracker.size,
      add(state, at, time, bytes, transactions, cpuUse, idle, cost, limit, isHeap, started, warmup) {
        const before = memory.at(state, at).leaking;
        design.idle = idle;
        design.cost = cost;
        design.limit = limit;
        design.isHeap = isHeap === 1;
        memory.add(time, bytes, transactions, cpuUse, design, started, warmup);
        if (memory.leaking !== before) onNews();
      },
    },
    fading_trend: {
      ...reading(trend, trendResults),
      arity: 3,
      size: FadingTrend.width,
      add: (state, at, time, value, span) => trend.at(state, at).add(time, value, span),
    },
  };
}
