import type { Finding } from '../../../knowledge/model/finding.js';
import { formatBytes, formatDuration, formatNumber, formatTime } from '../../../knowledge/model/format.js';
import { DAY_MS } from '../../../knowledge/model/time.js';
import { memoryLimit, type Costed } from '../designs.js';
import { TREND_SPAN } from '../queries.js';
import type { Health } from '../results.js';
import type { Check, Circumstances, Examined, Fault, Verdict } from './verdict.js';

/** A tracker that started afresh has had time to find a leak again after this many samples. */
const RELEARNING_SAMPLES = 2500;
/** Use that follows load is extrapolated only from this share of the limit on. */
const NEAR_LIMIT = 0.85;
const SUSPECT = 0.25;
const TEN_YEARS_MS = 3650 * DAY_MS;

/** Milliseconds until a limit is reached. */
interface Runway {
  readonly likely: number;
  readonly earliest: number;
  readonly latest: number;
}

/** `rate` is for each second; `reserve` is what the busiest load would add to the use. */
function runwayOf(room: number, rate: number, doubt: number, reserve = 0): Runway {
  const until = (left: number, pace: number): number => (pace > 0 ? (1000 * Math.max(0, left)) / pace : Infinity);
  return {
    likely: until(room, rate),
    earliest: until(room - reserve, rate + doubt),
    latest: until(room, rate - doubt),
  };
}

function describe(
  { likely, earliest, latest }: Runway,
  time: number,
  limit: string,
): Pick<Fault, 'detail' | 'evidence'> {
  const at = (ms: number): string | null => (ms < TEN_YEARS_MS ? formatTime(Math.round(time + ms)) : null);
  const range = at(latest)
    ? `${formatDuration(earliest)} to ${formatDuration(latest)}`
    : `${formatDuration(earliest)} or more`;
  return {
    detail:
      likely === 0 ? `has reached ${limit}.` : `will reach ${limit} in about ${formatDuration(likely)} (${range}).`,
    evidence: {
      seconds_left: Math.round(likely / 1000),
      runs_out: at(likely),
      runs_out_earliest: at(earliest),
      runs_out_latest: at(latest),
    },
  };
}

function leakFault(health: Health, limit: number | undefined, time: number): Fault & { readonly leftMs: number } {
  const [began, rate, growth] = [health.memory.began!, health.memory.rate!, health.memory.growth!];
  // Few points can line up by chance, and load can move the end, so the range is never narrow.
  const doubt = Math.min(0.75 * rate, Math.max(0.15 * rate, 3 * health.memory.rate_error!));
  const runway =
    limit && rate > 0 ? runwayOf(limit - health.memory.level!, rate, doubt, health.memory.busiest!) : undefined;
  const end = runway && describe(runway, time, `its limit of ${formatBytes(limit!)}`);
  const pace = time - began < 300_000 ? `${formatBytes(60 * rate)} a minute` : `${formatBytes(3600 * rate)} an hour`;
  const apart = health.memory.cost === null ? '' : ' apart from load';
  const grown = `it has grown by ${formatBytes(growth)} in ${formatDuration(time - began)}${apart}, at ${pace}`;
  return {
    began: Math.round(began),
    cause: 'leak',
    detail: end ? `${grown}, and ${end.detail}` : `${grown}.`,
    evidence: {
      growth,
      bytes_per_hour: 3600 * rate,
      memory: health.memory.level,
      limit: limit ?? null,
      ...end?.evidence,
    },
    severity: runway ? 1 / (1 + runway.likely) : rate,
    leftMs: runway?.likely ?? Infinity,
  };
}

/** After Headroom has lost its state, a leak that was open is not over merely because it is not yet found again. */
function isUndecided({ health, server }: Examined, open: Finding | undefined): boolean {
  if (!open || open.cause !== 'leak' || server.state.since > open.began!) return false;
  return !health || (!health.memory.has_leaked && health.memory.samples! < RELEARNING_SAMPLES);
}

export const leakCheck: Check = {
  kind: 'leak',
  resource: 'memory',
  headline: 'Memory is leaking',
  patience: 120,
  followsDeploys: true,
  judge(examined, { service, time }, open) {
    const { health, server } = examined;
    if (health?.memory.leaks) return leakFault(health, memoryLimit(service, server.hardware), time);
    if (isUndecided(examined, open)) return 'unknown';
    return health && examined.isFresh && health.memory.suspicion! >= SUSPECT ? 'suspect' : 'clear';
  },
};

/** The moving average, extrapolated to the limit once it is near. */
function judgeTrend(
  resource: Costed,
  limit: number,
  { health, isFresh }: Examined,
  { service, time }: Circumstances,
  isOpen: boolean,
): Verdict {
  const level = health?.trends[resource].level ?? null;
  if (!health || level === null || !isFresh) return 'unknown';
  const [rate, fit] = [health.trends[resource].rate!, health.trends[resource].fit ?? 0];
  const runway = runwayOf(limit - level, rate, Math.abs(rate) * Math.min(0.75, Math.max(0.25, 2 * (1 - fit))));
  const reachMs = Math.min(service.detection.horizon, 6 * TREND_SPAN * service.interval);
  const isHeading = level >= NEAR_LIMIT * limit && fit >= 0.7 && runway.likely <= reachMs;
  if (isOpen && !isHeading)
    return level >= (NEAR_LIMIT - 0.05) * limit && (rate > 0 || level >= 0.95 * limit) ? 'unknown' : 'clear';
  if (!isHeading) return level >= (NEAR_LIMIT - 0.05) * limit && rate > 0 ? 'suspect' : 'clear';
  const format = resource === 'cpu' ? (use: number): string => `${formatNumber(use)}%` : formatBytes;
  const end = describe(runway, time, format(limit));
  return {
    began: time - TREND_SPAN * service.interval,
    detail: `it is at ${format(Math.min(level, limit))}, rising by ${format(60 * rate)} a minute, and ${end.detail}`,
    evidence: { [resource]: level, limit, ...end.evidence },
    severity: 1 / (1 + runway.likely),
  };
}

export const memoryExhaustionCheck: Check = {
  kind: 'exhaustion',
  resource: 'memory',
  headline: 'Memory is running out',
  causes: ['host', 'demand'],
  patience: 120,
  judge(examined, circumstances, open) {
    const { service, time } = circumstances;
    const { health, server } = examined;
    const limit = memoryLimit(service, server.hardware);
    if (limit === undefined) return 'clear';
    if (health?.memory.leaks) {
      const fault = leakFault(health, limit, time);
      return open || fault.leftMs <= service.detection.horizon ? fault : 'suspect';
    }
    if (isUndecided(examined, open)) return 'unknown';
    if (open?.cause === 'leak') return 'clear';
    const verdict = judgeTrend('memory', limit, examined, circumstances, open !== undefined);
    return verdict === 'clear' && health!.memory.suspicion! >= SUSPECT ? 'suspect' : verdict;
  },
};

export const cpuExhaustionCheck: Check = {
  kind: 'exhaustion',
  resource: 'cpu',
  headline: 'CPU is running out',
  causes: ['host', 'demand'],
  patience: 18,
  judge: (examined, circumstances, open) => judgeTrend('cpu', 100, examined, circumstances, open !== undefined),
};
