import { formatCount, formatNumber, formatTime } from '../../knowledge/model/format.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { rounded } from '../../plan/energy/bill.js';
import { DAY_MINUTES, peakMinute } from './demand.js';
import { replayPolicy } from './policies.js';
import { DEFAULT_TARGET, policyNames, type PolicyName } from './policy-names.js';
import type { Replay } from './replay.js';
import { operationsOn } from './replay-operations.js';
import { scoreOf } from './score.js';
import type { Trial } from './trial.js';

export interface PolicyOutcome {
  readonly policy: PolicyName;
  /** Shares: 0.001 is 0.1%. */
  readonly unserved: number;
  readonly waste: number;
  readonly minutes_short: number;
  readonly starts: number;
  readonly server_hours: number;
  /** Null where the site lacks the watts, the prices or the carbon intensity. */
  readonly kwh: number | null;
  readonly cost: number | null;
  readonly co2_kg: number | null;
}

/** Evenly spaced points for a plot, in transactions. */
export interface BacktestSeries {
  /** Epoch milliseconds. */
  readonly times: number[];
  /** The peak of each point's span; null in a gap. */
  readonly demand: (number | null)[];
  /** What each policy's serving servers could carry in the minute of that peak. */
  readonly capacity: Partial<Record<PolicyName, number[]>>;
}

export interface Backtest {
  readonly service: string;
  readonly from: string;
  readonly to: string;
  readonly objective: number;
  readonly capacity_per_server: number;
  readonly boot_seconds: number;
  readonly peak: number;
  readonly currency: string | null;
  /** The operations that were planned and guarded; with none, the need was applied as it was. */
  readonly operations: readonly string[];
  /** How many times each guard held servers back. */
  readonly guards: Readonly<Record<string, number>>;
  readonly policies: readonly PolicyOutcome[];
  readonly notes: readonly string[];
  readonly series: BacktestSeries;
  /** The twelve hours around the peak, minute by minute. */
  readonly busiest: BacktestSeries;
}

export type Replays = ReadonlyMap<PolicyName, Replay>;
const PLOT_POINTS = 720;

export const replayPolicies = (
  trial: Trial,
  policies: readonly PolicyName[] = policyNames,
  target = DEFAULT_TARGET,
): Replays => new Map(policies.map((policy) => [policy, replayPolicy(trial, policy, target)]));

function seriesOf(
  { demand: { start, loads }, capacityPerServer }: Trial,
  replays: Replays,
  from: number,
  to: number,
): BacktestSeries {
  const span = Math.ceil((to - from) / PLOT_POINTS);
  const firsts = Array.from({ length: Math.ceil((to - from) / span) }, (_, point) => from + point * span);
  const peaks = firsts.map((first) => peakMinute(loads, first, first + span));
  const capacityOf = ({ carried }: Replay): number[] =>
    peaks.map((minute) => rounded(carried[minute]! * capacityPerServer));
  return {
    times: firsts.map((minute) => start + minute * MINUTE_MS),
    demand: peaks.map((minute) => (Number.isNaN(loads[minute]) ? null : loads[minute]!)),
    capacity: Object.fromEntries([...replays].map(([policy, replay]) => [policy, capacityOf(replay)])),
  };
}

function outcomeOf(trial: Trial, policy: PolicyName, replay: Replay): PolicyOutcome {
  const { unserved, waste, minutesShort, serverMinutes } = scoreOf(trial, replay);
  const { bill, starts } = replay;
  const hasWatts = trial.machines.some(({ hardware }) => hardware.watts);
  return {
    policy,
    unserved: rounded(unserved, 8),
    waste: rounded(waste, 6),
    minutes_short: minutesShort,
    starts,
    server_hours: rounded(serverMinutes / 60, 2),
    kwh: hasWatts ? rounded(bill.kwh) : null,
    cost: hasWatts || bill.cost ? bill.cost : null,
    co2_kg: hasWatts ? bill.co2Kg : null,
  };
}

function notesOn(trial: Trial, peak: number, operations: readonly string[]): string[] {
  const { service, machines, demand, capacityPerServer } = trial;
  const most = machines.slice(0, service.max_servers).reduce((sum, { size }) => sum + size, 0) * capacityPerServer;
  const missing = demand.loads.reduce((sum, load) => sum + Number(Number.isNaN(load)), 0);
  const unrated = machines.filter(({ hardware }) => !hardware.watts).length;
  return [
    peak > most &&
      `The peak of ${formatNumber(peak)} is above the ${formatNumber(most)} that all of ${service.name}'s servers can carry.`,
    missing > 0 &&
      `No load was recorded for ${formatCount(missing, 'minute')}; capacity was held then, and they are not scored.`,
    demand.loads.length < 3 * DAY_MINUTES &&
      'The forecast starts with no history, and is still learning for the first three days.',
    unrated > 0 &&
      unrated < machines.length &&
      `The energy figures leave out ${formatCount(unrated, 'server')} with no watts.`,
    operations.length > 0 && 'Every plan is taken to be approved at once, and every step to succeed.',
  ].filter((note) => note !== false);
}

export function summarise(trial: Trial, replays: Replays): Backtest {
  const { service, demand, capacityPerServer, slowest, site } = trial;
  const { length } = demand.loads;
  const busiest = peakMinute(demand.loads);
  const operations = replays.has('headroom') ? operationsOn(trial) : [];
  return {
    service: service.name,
    from: formatTime(demand.start),
    to: formatTime(demand.start + length * MINUTE_MS),
    objective: service.unserved,
    capacity_per_server: capacityPerServer,
    boot_seconds: slowest.boot / 1000,
    peak: demand.loads[busiest]!,
    currency: site.energy.currency ?? null,
    operations,
    guards: Object.fromEntries(replays.get('headroom')?.guards ?? []),
    policies: [...replays].map(([policy, replay]) => outcomeOf(trial, policy, replay)),
    notes: notesOn(trial, demand.loads[busiest]!, operations),
    series: seriesOf(trial, replays, 0, length),
    busiest: seriesOf(trial, replays, Math.max(0, busiest - 360), Math.min(length, busiest + 360)),
  };
}
