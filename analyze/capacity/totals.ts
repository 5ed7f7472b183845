import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { ByServer, LatestRow } from './results.js';

/** One interval of a service. Null is unknown. */
export interface Totals {
  /** Sums over the servers that reported. */
  readonly transactions: number | null;
  readonly users: number | null;
  /** Means over them; latency is weighted by transactions. */
  readonly cpu: number | null;
  readonly memory: number | null;
  readonly latency: number | null;
  /** The mean load of those that reported one. */
  readonly loadEach: number | null;
  readonly reporting: number;
  /** Some serving server's load is missing from the sum. */
  readonly partial: boolean;
}

/** A sample stands for its server this many intervals, so that jitter in sending leaves no hole. */
export const FRESH_INTERVALS = 2.5;

class Mean {
  sum = 0;
  weight = 0;

  add(value: number | null, weight = 1): void {
    if (value === null) return;
    this.sum += value * weight;
    this.weight += weight;
  }

  get total(): number | null {
    return this.weight > 0 ? this.sum : null;
  }

  get mean(): number | null {
    return this.weight > 0 ? this.sum / this.weight : null;
  }
}

export function totalsOf(servers: readonly FleetServer[], latest: ByServer<LatestRow>, freshSince: number): Totals {
  const [transactions, users, cpu, memory, latency] = [new Mean(), new Mean(), new Mean(), new Mean(), new Mean()];
  let [reporting, partial] = [0, false];
  for (const { name, state } of servers) {
    const row = latest.get(name);
    // The last sample of a server that has been switched off is load that the others now carry.
    const isFresh = row !== undefined && row.time > freshSince && (state.power !== 'off' || row.time > state.since);
    if (isServing(state) && (!isFresh || row.transactions === null)) partial = true;
    if (!isFresh) continue;
    reporting++;
    transactions.add(row.transactions);
    users.add(row.users);
    cpu.add(row.cpu);
    memory.add(row.memory);
    latency.add(row.latency, (row.transactions ?? 1) + 1e-9);
  }
  return {
    transactions: transactions.total,
    users: users.total,
    cpu: cpu.mean,
    memory: memory.mean,
    latency: latency.mean,
    loadEach: transactions.mean,
    reporting,
    partial,
  };
}
