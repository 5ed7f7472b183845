import type { Batch, TextColumn } from '../../analyze/cql/batch.js';
import type { Tally } from './tally.js';

/** Counters and gauges as they arrived, once matched to a server and a term. The log keeps them as the stream `points`. */
export interface PointsBatch extends Batch {
  readonly columns: {
    readonly time: Float64Array;
    readonly value: Float64Array;
    /** A hash of the series' labels and its slot. */
    readonly series: Float64Array;
    readonly server: TextColumn;
    /** A `Slot`, as JSON. */
    readonly slot: TextColumn;
    /** The milliseconds that a delta covers; absent or zero for other points. */
    readonly span?: Float64Array;
  };
}

/** A counter's values are totals so far. A level's are gauges, or rates already. */
export type Slot = readonly [service: string, term: string, kind: 'counter' | 'level', requestClass?: string];

/** The value that says a series has ended. */
export const STALE = -Infinity;

/** A string that remembers its code in the batch being built, so that no point needs a look-up. */
export class Coded {
  batch = 0;
  code = 0;

  constructor(readonly text: string) {}
}

/** Of two Prometheus replicas that send the same series, one is followed until it goes quiet. */
export interface Election {
  replica: string;
  time: number;
}

/** Where a series' points go. A series that feeds several terms has a chain of them. */
export interface Binding {
  readonly series: number;
  readonly server: Coded;
  readonly slot: Coded;
  readonly tally: Tally;
  readonly replica: string;
  readonly election: Election | undefined;
  readonly next: Binding | undefined;
}

const FAILOVER_MS = 30_000;
let batches = 0;

/** Gathers one request's points. */
export class PointsBuilder {
  length = 0;
  private readonly id = ++batches;
  private readonly servers: string[] = [];
  private readonly slots: string[] = [];
  private capacity = 0;
  private numbers = new Float64Array(0);
  private codes = new Int32Array(0);
  private readonly spans: number[] = [];

  constructor(private readonly now: number) {}

  add(first: Binding, time: number, value: number): void {
    for (let binding: Binding | undefined = first; binding; binding = binding.next) {
      const { election } = binding;
      if (election) {
        if (election.replica !== binding.replica && time < election.time + FAILOVER_MS) continue;
        election.replica = binding.replica;
        election.time = Math.max(election.time, time);
      }
      if (this.length === this.capacity) this.grow();
      const { numbers, codes, capacity } = this;
      const row = this.length++;
      numbers[row] = time;
      numbers[capacity + row] = value;
      numbers[2 * capacity + row] = binding.series;
      codes[row] = this.codeOf(binding.server, this.servers);
      if (binding.slot.batch !== this.id) binding.tally.lastSeen = this.now;
      codes[capacity + row] = this.codeOf(binding.slot, this.slots);
    }
  }

  addDelta(first: Binding, start: number, time: number, amount: number): void {
    const before = this.length;
    this.add(first, time, (1000 * amount) / (time - start));
    for (let row = before; row < this.length; row++) this.spans[row] = time - start;
  }

  /** Counts a value that is NaN or infinite. */
  refuse(first: Binding): void {
    for (let binding: Binding | undefined = first; binding; binding = binding.next) binding.tally.refused++;
  }

  batch(): PointsBatch {
    const { length, capacity, numbers, codes } = this;
    const numbersAt = (part: number): Float64Array => numbers.subarray(part * capacity, part * capacity + length);
    const server = { dictionary: this.servers, codes: codes.subarray(0, length) };
    const slot = { dictionary: this.slots, codes: codes.subarray(capacity, capacity + length) };
    const columns = { time: numbersAt(0), value: numbersAt(1), series: numbersAt(2), server, slot };
    if (this.spans.length === 0) return { length, columns };
    return { length, columns: { ...columns, span: Float64Array.from({ length }, (_, row) => this.spans[row] ?? 0) } };
  }

  private codeOf(coded: Coded, dictionary: string[]): number {
    if (coded.batch !== this.id) {
      coded.batch = this.id;
      coded.code = dictionary.push(coded.text) - 1;
    }
    return coded.code;
  }

  private grow(): void {
    const { numbers, codes, capacity: old } = this;
    const capacity = (this.capacity = Math.max(2048, 2 * old));
    this.numbers = new Float64Array(3 * capacity);
    this.codes = new Int32Array(2 * capacity);
    for (const part of [0, 1, 2]) this.numbers.set(numbers.subarray(part * old, (part + 1) * old), part * capacity);
    for (const part of [0, 1]) this.codes.set(codes.subarray(part * old, (part + 1) * old), part * capacity);
  }
}
