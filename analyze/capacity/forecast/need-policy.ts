import { calendarOf, type Calendar } from '../../../knowledge/calendar/calendar.js';
import { formatCount, formatDuration, formatNumber, formatPercent } from '../../../knowledge/model/format.js';
import type { Need } from '../../../knowledge/model/need.js';
import type { Site } from '../../../knowledge/site/schema.js';
import { announcedLoad, eventsOf, isDuringEvent, type AnnouncedEvent } from './announced-events.js';
import { isTrained, newForecaster, outlookOf, takeStep, type Forecaster, type StepContext } from './forecaster.js';
import { gapOf, type Gap } from './gap.js';
import { addSample, newRecentLoad, sustainedLoad, trackPeak, type RecentLoad } from './recent-load.js';
import { MINUTE_MS } from './seasons.js';
import { nextCount } from './server-count.js';
import type { ForecastService } from './site.js';
import type { Supply } from './supply.js';

export type { Gap };

export interface Observation {
  readonly time: number;
  /** The whole service's load; null when it is unknown. */
  readonly load: number | null;
  /** Set when some servers did not report: `load` is then a lower bound, which may add servers but never removes any. */
  readonly partial?: boolean;
  /** What one standard server can carry; null until it is designed or learned. */
  readonly capacityPerServer: number | null;
  readonly supply: Supply;
}

/** The load expected one boot time ahead, and the range that holds it nine times in ten. */
export interface ForecastBand {
  readonly expected: number;
  readonly low: number;
  readonly high: number;
}

export interface Assessment {
  readonly need: Need;
  readonly band: ForecastBand | null;
  /** Null while the servers that are serving or starting are the right number. */
  readonly gap: Gap | null;
}

/** Plain data and typed arrays, for `v8.serialize`. */
export interface NeedPolicyState {
  forecaster: Forecaster | null;
  readonly recent: RecentLoad;
  /** The step being collected, and its peak so far. */
  step: number;
  stepPeak: number;
  /** Standard servers that the load calls for, announced events aside. */
  count: number;
  /** The load before any announced event began. */
  usualLoad: number;
  lastFresh: number;
  /** Nothing shrinks before this time: the data have only just begun, or come back. */
  settledAt: number;
}

interface Estimate {
  readonly count: number;
  readonly peak: number;
  readonly band: ForecastBand | null;
  readonly reason: string;
}

type PolicySite = Pick<Site, 'calendars' | 'source' | 'servers'>;

/** The margin while there is no forecast to trust. */
const PLAIN_MARGIN = 0.2;
/** History with points further apart than this has a gap there. */
const COARSEST_HISTORY_MS = 60 * MINUTE_MS;

const serversFor = (load: number, capacityPerServer: number): number => Math.ceil(load / capacityPerServer - 1e-9) + 0;

/** Decides how many servers one service needs. It has no clock: call `observe` once an interval, in time order. */
export class NeedPolicy {
  readonly #state: NeedPolicyState;
  #service!: ForecastService;
  #site!: PolicySite;
  #calendar!: Calendar;
  #events!: readonly AnnouncedEvent[];
  #stepMs!: number;

  constructor(service: ForecastService, site: PolicySite, saved?: NeedPolicyState) {
    this.#state = saved ?? {
      forecaster: null,
      recent: newRecentLoad(),
      step: NaN,
      stepPeak: 0,
      count: 0,
      usualLoad: 0,
      lastFresh: -Infinity,
      settledAt: Infinity,
    };
    this.configure(service, site);
  }

  /** Takes new settings and keeps what was learned. */
  configure(service: ForecastService, site: PolicySite): void {
    this.#service = service;
    this.#site = site;
    this.#calendar = calendarOf(site, service.calendar);
    this.#events = eventsOf(service, this.#calendar);
    this.#stepMs = Math.ceil(service.interval / MINUTE_MS) * MINUTE_MS;
    if (this.#state.forecaster?.stepMs !== this.#stepMs) this.#state.forecaster = null;
  }

  checkpoint(): NeedPolicyState {
    return structuredClone(this.#state);
  }

  /** Learns from past load, in time order. History that reaches back before what it has seen replaces that. */
  warm(times: Float64Array, loads: Float64Array): void {
    const [state, service, stepMs] = [this.#state, this.#service, this.#stepMs];
    const known = state.forecaster;
    if (known && times[0]! / stepMs < known.lastStep - known.model.steps) state.forecaster = null;
    let bootMs = service.pool?.server.boot ?? 0;
    for (const server of this.#site.servers.values()) {
      if (server.service === service.name) bootMs = Math.max(bootMs, server.boot);
    }
    const timing = { bootMs, breakEvenMs: bootMs };
    const capacity = service.design.transactions_per_server ?? null;
    let [step, peak] = [NaN, 0];
    let isCoarse = false;
    times.forEach((time, index) => {
      const [next, load] = [Math.floor(time / stepMs), loads[index]!];
      if (!(load >= 0 && load < Infinity)) return;
      if (next > step) {
        this.#takeStep(step, peak, timing, capacity, isCoarse);
        isCoarse = next - step > 1 && (next - step) * stepMs <= COARSEST_HISTORY_MS;
        for (let between = step + 1; isCoarse && between < next; between++) {
          this.#takeStep(between, peak + ((load - peak) * (between - step)) / (next - step), timing, capacity, true);
        }
      }
      [step, peak] = [next, next === step ? Math.max(peak, load) : load];
    });
    if (!Number.isNaN(step)) this.#takeStep(step, peak, timing, capacity, isCoarse);
  }

  observe(observation: Observation): Assessment {
    const [state, service] = [this.#state, this.#service];
    const { time, supply } = observation;
    const load =
      observation.load !== null && observation.load >= 0 && observation.load < Infinity ? observation.load : null;
    const capacityPerServer = observation.capacityPerServer! > 0 ? observation.capacityPerServer : null;
    const isWhole = load !== null && !observation.partial;
    const holdMs = Math.max(3 * supply.bootMs, 15 * service.interval, supply.breakEvenMs);

    if (load === null) state.recent.samples.length = 0;
    const believed = load === null ? 0 : addSample(state.recent, load, service.interval);
    const recentPeak = trackPeak(state.recent, time, believed, holdMs);
    if (isWhole) this.#learn(time, believed, holdMs, supply, capacityPerServer);
    const fresh = isWhole && time >= state.settledAt;
    const sustained = sustainedLoad(state.recent);
    const event = announcedLoad(this.#events, time, supply.bootMs + this.#stepMs, state.usualLoad);

    if (capacityPerServer === null || (load === null && !event) || (!event && this.#isFirstLook(time))) {
      const reasons = [whyUnknown(load, capacityPerServer)];
      const unknown = { peak: null, needed: null, wanted: null };
      const need = { service: service.name, time, fresh: false, load, capacityPerServer, ...unknown, reasons };
      return { need, band: null, gap: gapOf(service, need, supply, sustained) };
    }

    const estimate = isWhole
      ? (this.#forecast(capacityPerServer, supply.bootMs) ?? plainEstimate(believed, recentPeak, capacityPerServer))
      : heldEstimate(state.count, capacityPerServer);
    const reasons = [estimate.reason];
    let { count, peak } = estimate;
    if (sustained > count * capacityPerServer) {
      // Load that the forecast called unlikely may well go on rising.
      peak = sustained * (sustained > (estimate.band?.high ?? 0) * 1.05 ? 1 + PLAIN_MARGIN : 1);
      count = serversFor(peak, capacityPerServer);
      reasons.push(`The last three samples were all ${formatNumber(sustained)} or more.`);
    }
    state.count = count;
    if (event && event.load > peak) {
      peak = event.load;
      count = Math.max(count, serversFor(peak, capacityPerServer));
      reasons.push(`The event "${event.name}" calls for ${formatNumber(peak)}.`);
    }
    const unlimited = supply.wanted(count);
    const wanted = Math.min(unlimited, service.max_servers ?? Infinity);
    reasons.push(explainCount(service, count, capacityPerServer, unlimited));
    if (isWhole && !fresh) reasons.push(`Nothing shrinks until the data have been whole for a little longer.`);
    const need = { service: service.name, time, fresh, load, peak, capacityPerServer, needed: count, wanted, reasons };
    return { need, band: estimate.band, gap: gapOf(service, need, supply, sustained) };
  }

  /** At a short interval the first two samples ever are too few to act on. */
  #isFirstLook(time: number): boolean {
    const { recent, count, settledAt } = this.#state;
    return recent.samples.length < 3 && count === 0 && time < settledAt && this.#service.interval < MINUTE_MS;
  }

  #learn(time: number, load: number, holdMs: number, supply: Supply, capacity: number | null): void {
    const [state, stepMs, { interval }] = [this.#state, this.#stepMs, this.#service];
    const silentMs = time - state.lastFresh - interval;
    // The longer the data were missing, the longer they must be back.
    if (silentMs >= interval) {
      const earlier = state.settledAt === Infinity ? 0 : state.settledAt;
      state.settledAt = Math.max(earlier, time + Math.min(silentMs, holdMs));
    }
    state.lastFresh = time;
    if (!isDuringEvent(this.#events, time)) state.usualLoad = load;

    const step = Math.floor(time / stepMs);
    if (step !== state.step && !Number.isNaN(state.step)) this.#takeStep(state.step, state.stepPeak, supply, capacity);
    state.stepPeak = step === state.step ? Math.max(state.stepPeak, load) : load;
    state.step = step;
    if (time + interval < (step + 1) * stepMs) return;
    this.#takeStep(step, state.stepPeak, supply, capacity);
    state.step = NaN;
  }

  #takeStep(
    step: number,
    load: number,
    { bootMs, breakEvenMs }: Pick<Supply, 'bootMs' | 'breakEvenMs'>,
    capacityPerServer: number | null,
    isInterpolated = false,
  ): void {
    const isAnnounced = isDuringEvent(this.#events, step * this.#stepMs);
    if (isAnnounced && isInterpolated) return;
    const origin: StepContext['origin'] = isInterpolated ? 'interpolated' : isAnnounced ? 'announced' : 'measured';
    const [calendar, objective] = [this.#calendar, this.#service.unserved];
    this.#state.forecaster ??= newForecaster(this.#stepMs, load);
    takeStep(this.#state.forecaster, step, load, {
      calendar,
      bootMs,
      breakEvenMs,
      objective,
      capacityPerServer,
      origin,
    });
  }

  /** Undefined until the forecast has been tested on enough outcomes, and while it dates from before a gap. */
  #forecast(capacityPerServer: number, bootMs: number): Estimate | undefined {
    const { forecaster, count: before, lastFresh } = this.#state;
    if (!forecaster || !isTrained(forecaster) || lastFresh / this.#stepMs - forecaster.lastStep > 5) return undefined;
    const { predictions, errors, calibration } = forecaster;
    const { expected, spread } = predictions[predictions.length - 1]!;
    const count = nextCount(outlookOf(forecaster, capacityPerServer), before, calibration.leastUse);
    const band = { expected, low: Math.max(0, expected + errors.low * spread), high: expected + errors.high * spread };
    const carried = count * capacityPerServer;
    const peak = Math.min(carried, Math.max(band.high, carried - capacityPerServer / 2));
    const reason =
      `A load of ${formatNumber(expected)} is expected in ${formatDuration(bootMs)}; to leave at most ` +
      `${formatPercent(this.#service.unserved)} unserved, be ready for ${formatNumber(peak)}.`;
    return { count, peak, band, reason };
  }
}

function plainEstimate(load: number, recentPeak: number, capacityPerServer: number): Estimate {
  const peak = recentPeak * (1 + PLAIN_MARGIN);
  return {
    count: serversFor(peak, capacityPerServer),
    peak,
    band: { expected: load, low: load * (1 - PLAIN_MARGIN), high: peak },
    reason: `The load has lately reached ${formatNumber(recentPeak)}; until the forecast has learned enough, be ready for ${formatPercent(PLAIN_MARGIN)} more.`,
  };
}

const heldEstimate = (count: number, capacityPerServer: number): Estimate => ({
  count,
  peak: count * capacityPerServer,
  band: null,
  reason: 'Some servers have not reported, so the last need stands.',
});

function whyUnknown(load: number | null, capacityPerServer: number | null): string {
  if (load === null) return 'The load is unknown, so capacity is held.';
  if (capacityPerServer === null) return 'What one server can carry is neither designed nor learned yet.';
  return 'Fewer than three samples have arrived.';
}

function explainCount(service: ForecastService, needed: number, capacityPerServer: number, unlimited: number): string {
  const takes = `At ${formatNumber(capacityPerServer)} each that takes ${formatCount(needed, 'server')}`;
  if (unlimited > (service.max_servers ?? Infinity)) return `${takes}, but max_servers is ${service.max_servers}.`;
  if (unlimited === needed) return `${takes}.`;
  return `${takes}, and ${unlimited} with the ${unlimited === service.min_servers ? 'minimum' : 'reserve'}.`;
}
