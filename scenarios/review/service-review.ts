import {
  assumedGrowth,
  FEWEST_WEEKS,
  fitGrowth,
  pastError,
  WEEKS_A_YEAR,
  type Growth,
  type PeakRange,
} from '../../analyze/capacity/forecast/growth.js';
import { formatDay } from '../../knowledge/calendar/local-time.js';
import { Fleet, type FleetServer } from '../../knowledge/cms/fleet.js';
import { CapacityTally, serversWanted } from '../../knowledge/cms/reserve.js';
import { formatCount, formatTime } from '../../knowledge/model/format.js';
import { DAY_MS, MINUTE_MS } from '../../knowledge/model/time.js';
import { rounded } from '../../plan/energy/bill.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { DAY_MINUTES, peakMinute, type Demand } from '../backtest/demand.js';
import type { WholeService } from '../backtest/trial.js';
import { yearlyCosts, type YearlyCosts } from './yearly-costs.js';

export interface ReviewWhatIf {
  /** A year's growth as a share, in place of the measured trend. */
  readonly growth?: number;
  /** The share by which each transaction's cost rises. */
  readonly costChange?: number;
  /** A label, such as `rack`: the group of servers with the most capacity is lost. */
  readonly lose?: string;
}

/** Loads are in transactions, and dates are UTC. */
export interface ServiceReview extends YearlyCosts {
  readonly service: string;
  readonly peak: number;
  readonly peak_time: string;
  /** The weekly peak's growth over the coming year, as a share. */
  readonly growth: number | null;
  /** Listed servers, or a pool's `max_servers`; null for a pool with no limit. */
  readonly servers: number | null;
  /** The group taken as lost, like `rack a`. */
  readonly lost: string | null;
  readonly capacity_per_server: number | null;
  /** What the servers carry with the reserve still whole. */
  readonly capacity: number | null;
  /** Null when it is not within three years. */
  readonly runs_out: string | null;
  readonly runs_out_earliest: string | null;
  readonly runs_out_latest: string | null;
  /** The earliest date, less the service's `lead_time`. */
  readonly order_by: string | null;
  readonly servers_in_a_year: number | null;
  readonly servers_to_add: number | null;
  /** How this forecast would have done in the past, so many weeks ahead. */
  readonly past_error: number | null;
  readonly past_in_range: number | null;
  readonly past_weeks_ahead: number | null;
  readonly notes: readonly string[];
  /** For plots: times are epoch milliseconds. */
  readonly daily_peaks: readonly { readonly time: number; readonly peak: number | null }[];
  readonly forecast: readonly ({ readonly time: number } & PeakRange)[];
}

const HORIZON_DAYS = 1096;

/** Spans are counted back from the end, so that the last is whole. One with data in under half of it has no peak. */
function peaksEvery(minutes: number, { loads }: Demand, leastShare: number): number[] {
  const peaks: number[] = [];
  for (let end = loads.length; end > 0; end -= minutes) {
    const known = loads.subarray(Math.max(0, end - minutes), end).filter((load) => load >= 0);
    peaks.unshift(known.length > leastShare * minutes ? known[peakMinute(known)]! : NaN);
  }
  return peaks;
}

/** The group of servers under one value of a label that has the most capacity. */
function largestGroup(servers: readonly FleetServer[], label: string): string | undefined {
  const sizes = new Map<string, number>();
  for (const { labels, size } of servers) {
    if (Object.hasOwn(labels, label)) sizes.set(labels[label]!, (sizes.get(labels[label]!) ?? 0) + size);
  }
  return [...sizes].sort(([, a], [, b]) => b - a)[0]?.[0];
}

function poolOf(site: WholeSite, service: WholeService, lose: string | undefined) {
  const listed = new Fleet(site).serversOf(service.name);
  const lost = lose === undefined ? undefined : largestGroup(listed, lose);
  const left = service.pool
    ? Array.from({ length: service.max_servers ?? 0 }, () => ({ size: 1, labels: {} }))
    : listed.filter(({ labels }) => lost === undefined || labels[lose!] !== lost).slice(0, service.max_servers);
  // A reserve that is kept against this very loss is spent on it.
  const isSpent = lost !== undefined && 'lose' in service.reserve && service.reserve.lose === lose;
  const reserve = isSpent ? { servers: 0 } : service.reserve;
  const isLimited = !service.pool || service.max_servers !== undefined;
  return {
    count: isLimited ? left.length : null,
    lost: lost === undefined ? null : `${lose} ${lost}`,
    usable: isLimited ? Math.max(0, new CapacityTally(reserve, left).usable) : null,
    wantedFor: (needed: number): number => serversWanted({ ...service, reserve, max_servers: undefined }, left, needed),
  };
}

function firstTimeAbove(
  growth: Growth | undefined,
  edge: keyof PeakRange,
  capacity: number | null,
  end: number,
): number | null {
  for (let day = 0; growth && capacity !== null && day <= HORIZON_DAYS; day++) {
    if (growth(day / 7)[edge] > capacity) return end + day * DAY_MS;
  }
  return null;
}

const dateOf = (time: number | null): string | null => (time === null ? null : formatDay(Math.floor(time / DAY_MS)));
const orNull = (value: number | undefined, digits = 4): number | null =>
  Number.isFinite(value) ? rounded(value!, digits) : null;

export function reviewService(
  site: WholeSite,
  service: WholeService,
  demand: Demand,
  measured: number | undefined,
  whatIf: ReviewWhatIf,
): ServiceReview {
  const end = demand.start + demand.loads.length * MINUTE_MS;
  const perServer = measured === undefined ? null : measured / (1 + (whatIf.costChange ?? 0));
  const pool = poolOf(site, service, whatIf.lose);
  const capacity = pool.usable === null || perServer === null ? null : pool.usable * perServer;
  const busiest = peakMinute(demand.loads);
  const weekly = peaksEvery(7 * DAY_MINUTES, demand, 0.5);
  const known = weekly.some((peak) => peak >= 0) ? weekly : [demand.loads[busiest]!];
  const growth = whatIf.growth === undefined ? fitGrowth(weekly) : assumedGrowth(known, whatIf.growth);
  // A pool that the last week has already outgrown has run out, whatever the trend says.
  const isOut = capacity !== null && known.at(-1)! > capacity;
  const [earliest, expected, latest] = (['high', 'expected', 'low'] as const).map((edge) =>
    isOut ? end : firstTimeAbove(growth, edge, capacity, end),
  );
  const inAYear =
    growth && perServer !== null ? pool.wantedFor(Math.ceil(growth(WEEKS_A_YEAR).expected / perServer)) : null;
  const past = pastError(weekly);
  const weeks = weekly.filter((peak) => peak >= 0).length;
  return {
    service: service.name,
    peak: demand.loads[busiest]!,
    peak_time: formatTime(demand.start + busiest * MINUTE_MS),
    growth: orNull(growth && growth(WEEKS_A_YEAR).expected / growth(0).expected - 1),
    servers: pool.count,
    lost: pool.lost,
    capacity_per_server: orNull(perServer ?? undefined),
    capacity: orNull(capacity ?? undefined),
    runs_out: dateOf(expected!),
    runs_out_earliest: dateOf(earliest!),
    runs_out_latest: dateOf(latest!),
    order_by: earliest === null || service.lead_time === undefined ? null : dateOf(earliest! - service.lead_time),
    servers_in_a_year: inAYear,
    servers_to_add: inAYear === null || pool.count === null ? null : Math.max(0, inAYear - pool.count),
    ...yearlyCosts(site, service, demand, perServer),
    past_error: orNull(past?.meanError),
    past_in_range: orNull(past?.shareInRange),
    past_weeks_ahead: past?.weeksAhead ?? null,
    notes: [
      isOut && 'The last week’s peak was already more than the servers carry with the reserve whole.',
      !growth && `A trend takes ${FEWEST_WEEKS} weeks of load; state a growth to see a forecast sooner.`,
      growth &&
        whatIf.growth === undefined &&
        weeks < 52 &&
        `The trend rests on ${formatCount(weeks, 'week')}, too few to tell growth from the season.`,
      perServer === null && 'What one server can carry is not known; give transactions_per_server in its design.',
      pool.count === null && 'Its pool has no max_servers, so it never runs out.',
      earliest !== null &&
        service.lead_time === undefined &&
        'Give the service a lead_time to get the date to order by.',
      whatIf.lose !== undefined &&
        pool.lost === null &&
        `None of its servers has the label ${whatIf.lose}, so none is lost.`,
    ].filter((note) => typeof note === 'string'),
    daily_peaks: peaksEvery(DAY_MINUTES, demand, 0).map((peak, day, { length }) => ({
      time: Math.max(demand.start, end - (length - day) * DAY_MS),
      peak: orNull(peak),
    })),
    forecast: growth
      ? Array.from({ length: 53 }, (_, week) => ({ time: end + week * 7 * DAY_MS, ...growth(week) }))
      : [],
  };
}
