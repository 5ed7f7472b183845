import { formatCount, formatNumber } from '../../../knowledge/model/format.js';
import type { Finding } from '../../../knowledge/model/finding.js';
import type { Need } from '../../../knowledge/model/need.js';
import type { Site } from '../../../knowledge/site/schema.js';
import type { ForecastService } from './site.js';
import { totalSize, type Supply } from './supply.js';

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

export interface Gap {
  readonly kind: 'shortage' | 'surplus';
  /** How many servers to start or to stop. */
  readonly servers: number;
  readonly summary: string;
  readonly evidence: Finding['evidence'];
}

export interface Assessment {
  readonly need: Need;
  readonly band: ForecastBand | null;
  /** Null while the servers that are serving or starting are the right number. */
  readonly gap: Gap | null;
}

type PolicySite = Pick<Site, 'calendars' | 'source'>;

/** Plain data and typed arrays, for `v8.serialize`. */
export interface NeedPolicyState {
  recent: { time: number; load: number }[];
  freshSince: number | null;
}

const MARGIN = 1.15;

/** Decides how many servers one service needs. It has no clock: call `observe` once an interval, in time order. */
export class NeedPolicy {
  private readonly state: NeedPolicyState;

  constructor(
    private service: ForecastService,
    _site: PolicySite,
    saved?: NeedPolicyState,
  ) {
    this.state = saved ?? { recent: [], freshSince: null };
  }

  /** Takes new settings and keeps what was learned. */
  configure(service: ForecastService, _site: PolicySite): void {
    this.service = service;
  }

  /** Learns from past load, in time order. */
  warm(_times: Float64Array, _loads: Float64Array): void {}

  checkpoint(): NeedPolicyState {
    return structuredClone(this.state);
  }

  observe({ time, load, partial, capacityPerServer, supply }: Observation): Assessment {
    const { service, state } = this;
    const fresh = load !== null && !partial;
    state.freshSince = fresh ? (state.freshSince ?? time) : null;
    if (load === null || capacityPerServer === null) {
      const reasons = [load === null ? 'The load is unknown.' : 'What one server can carry is not known yet.'];
      const unknown = { peak: null, needed: null, wanted: null };
      const need = { service: service.name, time, fresh, load, capacityPerServer, ...unknown, reasons };
      return { need, band: null, gap: null };
    }

    const holdMs = Math.max(3 * supply.bootMs, 15 * service.interval, supply.breakEvenMs);
    state.recent = [...state.recent.filter((sample) => sample.time > time - holdMs), { time, load }];
    const loads = state.recent.map((sample) => sample.load);
    const peak = MARGIN * Math.max(...loads);
    const needed = Math.ceil(peak / capacityPerServer);
    const unlimited = Math.max(service.min_servers, supply.withReserve(needed));
    const wanted = Math.min(service.max_servers ?? Infinity, unlimited);
    const have = totalSize(supply.serving) + totalSize(supply.starting);
    const reason = `A load of up to ${formatNumber(peak)} takes ${formatCount(needed, 'server')}; ${wanted} should serve.`;
    const need = {
      service: service.name,
      time,
      fresh,
      load,
      peak,
      capacityPerServer,
      needed,
      wanted,
      reasons: [reason],
    };
    const band = { expected: load, low: load / MARGIN, high: peak };
    const gap = (kind: Gap['kind'], servers: number): Gap => ({
      kind,
      servers,
      summary: `${service.name} needs ${formatCount(servers, 'server')} ${kind === 'shortage' ? 'more' : 'fewer'}. ${reason}`,
      evidence: { load, peak, capacity_per_server: capacityPerServer, needed, wanted, serving: supply.serving.length },
    });
    if (wanted > have && loads.length >= 3) return { need, band, gap: gap('shortage', Math.ceil(wanted - have)) };
    const settled = state.freshSince !== null && time - state.freshSince >= holdMs && supply.starting.length === 0;
    return { need, band, gap: settled && have - wanted >= 1 ? gap('surplus', Math.floor(have - wanted)) : null };
  }
}
