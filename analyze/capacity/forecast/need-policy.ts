import { calendarOf, type Calendar } from '../../../knowledge/calendar/calendar.js';
import { formatCount, formatNumber } from '../../../knowledge/model/format.js';
import type { Need } from '../../../knowledge/model/need.js';
import { MINUTE_MS } from '../../../knowledge/model/time.js';
import type { Site } from '../../../knowledge/site/schema.js';
import { announcedLoad, eventsOf, isDuringEvent, type AnnouncedEvent } from './announced-events.js';
import {
  FLASH_CROWD,
  forecastEstimate,
  heldEstimate,
  loadSeen,
  plainEstimate,
  serversFor,
  type Estimate,
  type ForecastBand,
} from './estimate.js';
import { isTrained, newForecaster, takeStep, type Forecaster, type StepContext } from './forecaster.js';
import { gapOf, type Gap } from './gap.js';
import { forEachStep } from './past-steps.js';
import { addSample, newRecentLoad, sustainedLoad, trackPeak, type RecentLoad } from './recent-load.js';
import type { ForecastService } from './site.js';
import type { Supply } from './supply.js';

export type { ForecastBand, Gap };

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
  /** Load that outran the forecast, and until when it is provided for. */
  surge: number;
  surgeUntil: number;
  /** The load before servers were started for an announced event. */
  usualLoad: number;
  lastFresh: number;
  /** Nothing shrinks before this time: the data have only just begun, or come back. */
  settledAt: number;
}

type PolicySite = Pick<Site, 'calendars' | 'source' | 'servers'>;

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
      surge: 0,
      surgeUntil: 0,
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
    forEachStep(times, loads, stepMs, (step, load, isInterpolated) =>
      this.#takeStep(step, load, timing, capacity, isInterpolated),
    );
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
    if (isWhole && !event) state.usualLoad = believed;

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
    const raiseTo = (least: number, why: string): void => {
      [peak, count] = [least, Math.max(count, serversFor(least, capacityPerServer))];
      reasons.push(`${why} ${formatNumber(least)}.`);
    };
    const seen = this.#holdSurge(loadSeen(estimate, capacityPerServer, believed, sustained), estimate, observation);
    if (seen > count * capacityPerServer) raiseTo(seen, 'The latest samples call for');
    state.count = count;
    if (event && event.load > peak) raiseTo(event.load, `The event "${event.name}" calls for`);
    // One sample is enough to stop a removal, though not to start servers.
    const isUnconfirmed = load !== null && load > believed && load > FLASH_CROWD * count * capacityPerServer;
    const confirmed = supply.wanted(count);
    if (isUnconfirmed) raiseTo(load, 'One sample has leapt to');

    const unlimited = supply.wanted(count);
    const wanted = Math.min(unlimited, service.max_servers ?? Infinity);
    reasons.push(explainCount(service, count, capacityPerServer, unlimited));
    if (isWhole && !fresh) reasons.push('Nothing shrinks until the data have been whole for a little longer.');
    const need = { service: service.name, time, fresh, load, peak, capacityPerServer, needed: count, wanted, reasons };
    const gap = gapOf(service, need, supply, sustained);
    const isPremature = isUnconfirmed && gap?.kind === 'shortage' && confirmed <= supply.serving + supply.starting;
    return { need, band: estimate.band, gap: isPremature ? null : gap };
  }

  /** Servers started for load that outran the forecast are kept at least until they have booted. */
  #holdSurge(seen: number, { isForecast }: Estimate, { time, supply, capacityPerServer }: Observation): number {
    const state = this.#state;
    if (time >= state.surgeUntil) state.surge = 0;
    if (seen > Math.max(state.count * capacityPerServer!, state.surge)) {
      [state.surge, state.surgeUntil] = [seen, time + supply.bootMs + this.#stepMs];
    }
    return isForecast ? Math.max(seen, state.surge) : seen;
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
    const { forecaster, count, lastFresh } = this.#state;
    if (!forecaster || !isTrained(forecaster) || lastFresh / this.#stepMs - forecaster.lastStep > 5) return undefined;
    return forecastEstimate(forecaster, count, capacityPerServer, bootMs);
  }
}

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
