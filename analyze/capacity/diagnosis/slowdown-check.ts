import type { Finding } from '../../../knowledge/model/finding.js';
import { formatNames, formatNumber } from '../../../knowledge/model/format.js';
import type { AnalyzeSite } from '../../site.js';
import { compare } from './cost-checks.js';
import type { Check } from './verdict.js';

/** Latency as a multiple of the usual one. */
export const SLOW = { opens: 1.5, closes: 1.25 };
const LEAST_SECONDS = 0.002;
/** From this share of CPU on, requests queue for it. */
export const BUSY_CPU = 80;

const troubles: readonly Finding['kind'][] = ['shortage', 'exhaustion', 'cost-drift', 'silent', 'leak', 'slowdown'];

export interface Bottleneck {
  readonly service: string;
  readonly reason: string;
}

/** Follows `depends_on` through the tiers that are only waiting too, to the one that is in trouble. */
export function bottleneckBehind(
  site: AnalyzeSite,
  name: string,
  openOf: (service: string) => readonly Finding[],
  cpuOf: (service: string) => number | null,
): Bottleneck | undefined {
  let waiting: Bottleneck | undefined;
  const tiers = new Set(site.services.get(name)!.depends_on);
  for (const service of tiers) {
    const kind = troubles.find((trouble) => openOf(service).some((finding) => finding.kind === trouble));
    const cpu = cpuOf(service) ?? 0;
    if (cpu >= BUSY_CPU) return { service, reason: `is at ${formatNumber(cpu)}% of CPU` };
    if (kind === 'slowdown') waiting = { service, reason: 'is slow too' };
    else if (kind) return { service, reason: `has an open ${kind} finding` };
    for (const next of site.services.get(service)!.depends_on) tiers.add(next);
  }
  return waiting;
}

const formatLatency = (seconds: number): string =>
  seconds < 1 ? `${formatNumber(1000 * seconds)} ms` : `${formatNumber(seconds)} s`;

/** `isOverloaded` says that the service carries about all it can, which explains any latency. */
export const slowdownCheck = (isOverloaded: boolean, findBottleneck: () => Bottleneck | undefined): Check => ({
  kind: 'slowdown',
  resource: 'latency',
  headline: 'Latency is up',
  causes: ['host', 'dependency'],
  patience: 18,
  followsDeploys: true,
  remark({ service: { depends_on: tiers } }) {
    const bottleneck = findBottleneck();
    if (bottleneck)
      return `It waits for ${bottleneck.service}, which ${bottleneck.reason}; more servers here would not help.`;
    return `It waits for ${tiers.length > 0 ? `something else, perhaps ${formatNames(tiers)}` : 'something else'}; more servers here would not help.`;
  },
  judge(examined, circumstances, open) {
    const { health } = examined;
    if (!health || health.latency.samples! < 60) return 'unknown';
    const load = health.latency.load!;
    const latency = health.latency.idle! + health.latency.cost! * load;
    const usual = Math.max(1e-4, health.latency.reference_idle! + health.latency.reference_cost! * load);
    if (
      health.latency.changed === null ||
      latency < (open ? SLOW.closes : SLOW.opens) * usual ||
      latency - usual < LEAST_SECONDS
    ) {
      return health.latency.suspicion! > 0.2 ? 'suspect' : 'clear';
    }
    const isDearer = (compare('cpu', examined, circumstances)?.excess ?? 0) > circumstances.service.detection.tolerance;
    if (isDearer || (!open && (isOverloaded || health.trends.cpu.level! >= BUSY_CPU))) return 'clear';
    if (!open && health.cpu.suspicion! > 0.5) return 'suspect';
    const { depends_on: tiers } = circumstances.service;
    return {
      began: health.latency.changed,
      detail: `it is ${formatLatency(latency)} where ${formatLatency(usual)} is usual, and neither load nor CPU explains it.`,
      evidence: { latency, usual, waits_for: findBottleneck()?.service ?? (tiers.length === 1 ? tiers[0]! : null) },
      severity: latency / usual,
    };
  },
});
