import { formatNumber, formatPercent } from '../../knowledge/model/format.js';
import type { Hardware } from '../../knowledge/site/schema.js';
import type { AnalyzeService } from '../site.js';
import { classCosts, memoryLimit, type Costed, type Line } from './designs.js';
import { mixWeight, risenClass, type MixState } from './mix.js';
import type { ServiceLines } from './service-lines.js';
import { carried, ceilingsOf, designLine, UTILIZATION } from './sizing.js';

/** A mix that is dearer by less than this leaves the capacity alone. */
const LEAST_MIX = 1.04;

/** What one standard server can carry. */
export interface Capacity {
  readonly now: number;
  /** At the usual cost and mix. */
  readonly usual: number;
  /** Why `now` is less. */
  readonly loss?: { readonly cause: 'regression' | 'mix'; readonly reason: string };
}

export interface Conditions {
  readonly service: AnalyzeService;
  readonly hardware: Partial<Hardware>;
  readonly lines: ServiceLines | undefined;
  /** Undefined while no request classes come. */
  readonly mix: MixState | undefined;
  /** Whether a drift is open on most of the servers. */
  readonly drifts: Readonly<Record<Costed, boolean>>;
}

function usualCapacity({ service, hardware, lines, mix }: Conditions): number | undefined {
  const stated = service.design.transactions_per_server;
  if (stated !== undefined) return stated;
  const atUsualMix = (resource: Costed, learned?: Line): Line | undefined => {
    const line = designLine(service, resource) ?? learned;
    if (!line || (!mix && classCosts(service, resource))) return undefined;
    return { ...line, cost: line.cost * (mix ? mixWeight(mix, service, resource, 'usual') : 1) };
  };
  const given = { cpu: atUsualMix('cpu', lines?.usualCpu), memory: atUsualMix('memory') };
  return ceilingsOf(service, hardware, given)[0]?.transactions || undefined;
}

export function capacityPerServer(conditions: Conditions): Capacity | undefined {
  const { service, hardware, lines, mix, drifts } = conditions;
  const usual = usualCapacity(conditions);
  if (usual === undefined) return undefined;
  const weight = mix ? mixWeight(mix, service, 'cpu', 'present') / mixWeight(mix, service, 'cpu', 'usual') : 1;
  const dearer = weight >= LEAST_MIX ? weight : 1;
  const drift = drifts.cpu ? 1 + Math.max(0, lines?.excess ?? 0) : 1;
  const limit = memoryLimit(service, hardware);
  const byMemory =
    drifts.memory && lines?.memory && limit ? carried(lines.memory, UTILIZATION * limit) || Infinity : Infinity;
  const now = Math.min(usual / dearer / drift, byMemory);
  if (now >= usual) return { now, usual };

  const carries = `so a server carries ${formatNumber(now)} transactions, not ${formatNumber(usual)}`;
  if (mix && dearer > drift && now < byMemory) {
    const { name, from, to } = risenClass(mix, service);
    const shares = `${name} has gone from ${formatPercent(from)} to ${formatPercent(to)} of requests, each at its usual cost`;
    return {
      now,
      usual,
      loss: { cause: 'mix', reason: `The mix is ${formatPercent(dearer - 1)} dearer: ${shares}, ${carries}.` },
    };
  }
  const doubt = mix ? '' : ' It may be either a regression or a dearer mix of requests.';
  return { now, usual, loss: { cause: 'regression', reason: `Cost per transaction is up, ${carries}.${doubt}` } };
}
