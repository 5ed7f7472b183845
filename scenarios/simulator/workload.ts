import type { Row } from '../../analyze/cql/batch.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { Service } from '../../knowledge/site/schema.js';
import { Random } from './random.js';

const NOISE = 0.02;
const USUAL_CAPACITY = 100;

/** A server that is on. `share` is its part of its service's load. */
export interface Running {
  readonly name: string;
  readonly share: number;
  /** When its memory was last given back. */
  readonly startedAt: number;
}

/** Request classes are taken to be equally common. */
function meanCost(cost: number | Readonly<Record<string, number>> | undefined): number | undefined {
  if (typeof cost !== 'object') return cost;
  const costs = Object.values(cost);
  return costs.reduce((sum, each) => sum + each, 0) / costs.length;
}

/** What simulated servers report: their service's design, a little noise, and whatever faults are put in. */
export class Workload {
  /** By service, its total load at a time. A service with none sends nothing. */
  readonly loads = new Map<string, (time: number) => number>();
  /** By service, what a server really carries where the design does not say. */
  readonly capacities = new Map<string, number>();
  /** By server or service, the CPU cost of a transaction as a multiple of the design's. */
  readonly costs = new Map<string, number>();
  /** By server or service, in seconds. */
  readonly latencies = new Map<string, number>();
  /** By server or service. A restart gives the memory back, and the leak goes on. */
  readonly leaks = new Map<string, { readonly bytesPerHour: number; readonly since: number }>();
  /** Servers or services that send nothing. */
  readonly silent = new Set<string>();
  readonly #random = new Random(1);

  samples(service: Service, servers: readonly Running[], time: number): Row[] {
    const load = this.loads.get(service.name)?.(time);
    if (load === undefined || this.silent.has(service.name)) return [];
    const { cpu: { idle: idleCpu = 2, per_transaction } = {}, memory, transactions_per_server } = service.design;
    const capacity = this.capacities.get(service.name) ?? transactions_per_server ?? USUAL_CAPACITY;
    const cpuCost = meanCost(per_transaction) ?? (80 - idleCpu) / capacity;
    const idleMemory = memory?.idle ?? (memory?.limit ?? 1e9) / 4;
    const noisy = (value: number): number => value * (1 + NOISE * (2 * this.#random.next() - 1));
    return servers
      .filter(({ name }) => !this.silent.has(name))
      .map(({ name, share, startedAt }) => {
        const of = <T>(settings: ReadonlyMap<string, T>): T | undefined =>
          settings.get(name) ?? settings.get(service.name);
        const transactions = load * share;
        const leak = of(this.leaks);
        const leaked = leak ? (leak.bytesPerHour * (time - Math.max(leak.since, startedAt))) / HOUR_MS : 0;
        return {
          time,
          server: name,
          transactions,
          cpu: Math.min(100, idleCpu + noisy(transactions * cpuCost * (of(this.costs) ?? 1))),
          memory: idleMemory + noisy(transactions * (meanCost(memory?.per_transaction) ?? 0)) + leaked,
          latency: noisy(of(this.latencies) ?? 0.05),
        };
      });
  }
}
