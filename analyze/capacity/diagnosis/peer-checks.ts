import { median, medianAbsoluteDeviation } from 'simple-statistics';
import { isServing } from '../../../knowledge/cms/fleet.js';
import { formatNumber, formatPercent } from '../../../knowledge/model/format.js';
import { compare } from './cost-checks.js';
import type { Check, Circumstances, Examined } from './verdict.js';

const FEWEST_PEERS = 3;
/** How far one server's load may be from its peers'. */
const LOAD_TOLERANCE = 0.3;
/** Intervals for which a difference must hold. */
const LASTING = 90;

interface Measured {
  readonly value: number;
  /** A difference under this is not worth a finding, or may be chance. */
  readonly least: number;
}

type Measure = (examined: Examined) => Measured | undefined;

/** Since when each server has been unlike its peers, as of the last review and of this one. */
interface Onsets {
  readonly before: ReadonlyMap<string, number>;
  readonly now: Map<string, number>;
}

/** Compares each server with the median of those that have the same hardware. */
function peerCheck(
  resource: 'cpu' | 'transactions',
  servers: readonly Examined[],
  since: Onsets,
  tolerance: number,
  measure: Measure,
): Check {
  const kindOf = ({ server }: Examined): number => (server.hardware.cores ?? 0) + server.size / 1024;
  const measures = new Map<Examined, Measured>();
  const groups = new Map<number, number[]>();
  for (const examined of servers) {
    const measured = examined.isFresh && isServing(examined.server.state) ? measure(examined) : undefined;
    if (!measured) continue;
    measures.set(examined, measured);
    groups.getOrInsert(kindOf(examined), []).push(measured.value);
  }
  const norms = new Map(
    [...groups].map(([kind, values]) => [
      kind,
      { count: values.length, usual: median(values), spread: medianAbsoluteDeviation(values) },
    ]),
  );
  return {
    kind: 'imbalance',
    resource,
    headline: resource === 'cpu' ? 'CPU per transaction is unlike its peers' : 'Load is unlike its peers',
    causes: ['host', 'host'],
    judge(examined, { service, time }, open) {
      const [measured, norm] = [measures.get(examined), norms.get(kindOf(examined))];
      if (!measured || !norm || norm.count < FEWEST_PEERS) {
        return examined.isFresh && (measured || !open || !isServing(examined.server.state)) ? 'clear' : 'unknown';
      }
      const difference = measured.value - norm.usual;
      const bar = Math.max(tolerance * norm.usual, 6 * norm.spread, measured.least);
      // A server that is cheaper than its peers is no fault.
      if ((resource === 'cpu' ? difference : Math.abs(difference)) <= (open ? 0.6 : 1) * bar) {
        return open && measured.least > tolerance * norm.usual && Math.abs(difference) > 0.6 * tolerance * norm.usual
          ? 'unknown'
          : 'clear';
      }
      const key = `${resource} ${examined.server.name}`;
      const began = since.before.get(key) ?? time;
      since.now.set(key, began);
      if (!open && time - began < Math.max(LASTING, 2 * service.detection.window) * service.interval) return 'clear';
      const [own, theirs] = [formatNumber(measured.value), formatNumber(norm.usual)];
      const share = norm.usual > 0 ? ` (${difference > 0 ? '+' : ''}${formatPercent(difference / norm.usual)})` : '';
      const detail =
        resource === 'cpu'
          ? `at equal load it uses ${own}% of CPU where the median server uses ${theirs}%${share}.`
          : `it carries ${own} transactions where the median server carries ${theirs}${share}.`;
      const evidence = { value: measured.value, peers: norm.usual, peer_count: norm.count - 1 };
      return { began, detail, evidence, severity: Math.abs(difference) };
    },
  };
}

/** `onsets` is kept from review to review. A server that this one does not find unlike, or never sees, starts afresh. */
export function peerChecks(
  servers: readonly Examined[],
  circumstances: Circumstances,
  onsets: Map<string, number>,
): Check[] {
  const since = { before: new Map(onsets), now: onsets };
  onsets.clear();
  const { design, detection } = circumstances.service;
  const loads = servers.flatMap(({ health }) => health?.cpu.load ?? []);
  const commonLoad = loads.length > 0 ? median(loads) : 0;
  const load = peerCheck('transactions', servers, since, LOAD_TOLERANCE, ({ moving }) => {
    if (typeof moving?.load !== 'number') return undefined;
    const chance = Math.sqrt(Math.max(moving.load, 1));
    return { value: moving.load, least: Math.max(chance, 0.03 * (design.transactions_per_server ?? 0)) };
  });
  const cost = peerCheck('cpu', servers, since, 1.5 * detection.tolerance, (examined) => {
    const { health } = examined;
    if (!health?.cpu.load || health.cpu.samples! < LASTING) return undefined;
    // What is above the design is a drift, and is reported as that.
    const isDrifting = (compare('cpu', examined, circumstances)?.excess ?? 0) > 0.7 * detection.tolerance;
    const reach = Math.max(1, commonLoad / health.cpu.load, health.cpu.load / commonLoad);
    return {
      value: health.cpu.idle! + health.cpu.cost! * commonLoad,
      least: isDrifting ? Infinity : 1 + 5 * reach * health.cpu.error!,
    };
  });
  return [
    load,
    {
      ...cost,
      judge: (examined, ...rest) =>
        (compare('cpu', examined, circumstances)?.excess ?? 0) > detection.tolerance
          ? 'clear'
          : cost.judge(examined, ...rest),
    },
  ];
}
