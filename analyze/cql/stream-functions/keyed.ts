import type { Value } from '../batch.js';
import type { ColumnInfo } from '../types.js';
import type { StreamFunctionCall } from './definition.js';

export type Argument = ColumnInfo & { readonly index: number };

/** The optional `per => expression`, which keeps each key's rows apart. */
export const perArgument = (call: StreamFunctionCall): Argument | undefined =>
  call.has('per') ? call.expression('per') : undefined;

export function positiveArgument(call: StreamFunctionCall, name: string, example: string, fallback?: number): number {
  const value = call.constant(name, 'double', fallback);
  return value > 0 ? value : call.fail(name, `${name} must be above zero`, `write ${name} => ${example}`);
}

/** State for each key, which is forgotten once the key has been quiet for longer than `idleMs`. */
export class KeyedStates<State> {
  private entries = new Map<Value, { seen: number; readonly state: State }>();
  private sweepAt = -Infinity;

  constructor(
    private readonly idleMs: number,
    private readonly make: () => State,
  ) {}

  /** `quietMs` is the time since the key's last row, and at most `idleMs`. */
  visit(key: Value, at: number): { state: State; quietMs: number } {
    if (at >= this.sweepAt) {
      for (const [other, { seen }] of this.entries) if (at - seen > this.idleMs) this.entries.delete(other);
      this.sweepAt = at + this.idleMs;
    }
    let entry = this.entries.get(key);
    if (!entry) this.entries.set(key, (entry = { seen: -Infinity, state: this.make() }));
    const quietMs = Math.min(this.idleMs, at - entry.seen);
    entry.seen = at;
    return { state: entry.state, quietMs };
  }

  /** Estimates from the first few keys, since it is asked often. */
  bytes(bytesOf: (state: State) => number): number {
    let [sampled, sum] = [0, 0];
    for (const { state } of this.entries.values()) {
      sum += 100 + bytesOf(state);
      if (++sampled === 16) break;
    }
    return sampled === 0 ? 0 : (sum / sampled) * this.entries.size;
  }

  save(): unknown {
    return this.entries;
  }

  restore(saved: unknown): void {
    this.entries = saved as typeof this.entries;
  }
}
