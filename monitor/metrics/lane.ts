import { ByteTable, viewOf } from '../byte-table.js';
import { counterIncrease } from './labels.js';
import type { Measure, Term } from './measures.js';
import { STALE, type Slot } from './points.js';
import { SampleRows, termsOf, type StreamBatch } from './sample-rows.js';

// A series' state is a run of numbers in one array.
const ID = 0;
const SERVER = 1;
const SLOT = 2;
const LAST_TIME = 3;
const LAST_VALUE = 4;
/** The time between its last two points; or, below zero, the period that its sender has stated. */
const PERIOD = 5;
/** Its gauge or rate as of the last tick. NaN when it has none. */
const LEVEL = 6;
/** What its points have added since then, and over how many points or seconds. */
const AMOUNT = 7;
const WEIGHT = 8;
const WIDTH = 9;

/** As in Prometheus, a series that is silent for five minutes has ended. */
const LONGEST_GAP_MS = 300_000;
const SWEEP_EVERY_MS = 900_000;

export interface LaneState {
  readonly series: Float64Array;
  readonly servers: readonly string[];
  readonly slots: readonly Slot[];
  /** For each tick to come: the series' number, the time and the value of each point. */
  readonly waiting: ReadonlyMap<number, Float64Array>;
  readonly done: number;
  readonly sweptAt: number;
}

class Queue {
  length = 0;

  values: Float64Array = new Float64Array(48);
}

/** Turns one service's points into a sample for each server at each multiple of the interval. */
export class Lane {
  /** The last tick that was given out. */
  done = -Infinity;
  private sweptAt = -Infinity;
  private table = new ByteTable();
  private series: Float64Array = new Float64Array(64 * WIDTH);
  private servers: string[] = [];
  private published: readonly string[] = [];
  private serverNumbers = new Map<string, number>();
  private cores: number[] = [];
  private slots: Slot[] = [];
  private slotNumbers = new Map<string, number>();
  private waiting = new Map<number, Queue>();
  private queue: Queue | undefined;
  private queueTick = NaN;
  private readonly spareQueues: Queue[] = [];
  private lastFound = -1;
  private isCounter: boolean[] = [];
  private termOf: number[] = [];
  private totals = new Float64Array(0);
  private counts = new Int32Array(0);
  private isLive = false;
  private readonly terms: readonly Term[];

  constructor(
    private readonly interval: number,
    private readonly measures: readonly Measure[],
    private readonly coresOf: (server: string) => number,
    saved?: LaneState,
  ) {
    this.terms = termsOf(measures);
    if (saved) this.restore(saved);
  }

  /** The number of the series whose id is at `row`, or -1 if it is new and must be `admit`ted next. */
  find(ids: DataView, row: number): number {
    const known = this.table.size;
    // Senders repeat their order, so the next series is usually the one that was admitted next.
    const guess = this.lastFound + 1 < known ? this.lastFound + 1 : 0;
    const isGuessed = guess < known && this.series[guess * WIDTH + ID] === ids.getFloat64(8 * row, true);
    this.lastFound = isGuessed ? guess : this.table.intern(ids, 8 * row, 8 * row + 8);
    return this.lastFound < known ? this.lastFound : -1;
  }

  admit(id: number, server: string, slot: Slot): number {
    const number = this.table.size - 1;
    if ((number + 1) * WIDTH > this.series.length) this.series = doubled(this.series);
    const slotKey = JSON.stringify(slot);
    if (!this.slotNumbers.has(slotKey)) {
      this.slotNumbers.set(slotKey, this.slots.push(slot) - 1);
      this.isCounter.push(slot[2] === 'counter');
      this.termOf.push(this.terms.findIndex(({ id }) => id === slot[1]));
    }
    if (!this.serverNumbers.has(server)) {
      this.serverNumbers.set(server, this.servers.push(server) - 1);
      this.cores.push(this.coresOf(server));
    }
    this.series.set(
      [id, this.serverNumbers.get(server)!, this.slotNumbers.get(slotKey)!, -Infinity, NaN, 0, NaN, 0, 0],
      number * WIDTH,
    );
    return number;
  }

  add(number: number, time: number, value: number): void {
    const tick = Math.ceil(Math.max(time, this.done + 1) / this.interval) * this.interval;
    if (tick !== this.queueTick) {
      if (!this.waiting.has(tick)) this.waiting.set(tick, this.spareQueues.pop() ?? new Queue());
      this.queue = this.waiting.get(tick);
      this.queueTick = tick;
    }
    const queue = this.queue!;
    if (queue.length + 3 > queue.values.length) queue.values = doubled(queue.values);
    queue.values[queue.length++] = number;
    queue.values[queue.length++] = time;
    queue.values[queue.length++] = value;
  }

  /** A sender of deltas leaves out the quiet periods, so the gap between its points says nothing. */
  statePeriod(number: number, ms: number): void {
    this.series[number * WIDTH + PERIOD] = -Math.min(ms, LONGEST_GAP_MS);
  }

  /** The rows of the ticks up to `time`. */
  advance(time: number, watch: RowWatcher): StreamBatch[] {
    const last = Math.floor(time / this.interval) * this.interval;
    if (last <= this.done) return [];
    if (this.published.length !== this.servers.length) this.published = [...this.servers];
    const batches: StreamBatch[] = [];
    const due = [...this.waiting.keys()].filter((tick) => tick <= last).sort((a, b) => b - a);
    for (;;) {
      const tick = this.isLive ? (Math.floor(this.done / this.interval) + 1) * this.interval : due.at(-1);
      if (tick === undefined || tick > last) break;
      if (due.at(-1) === tick) due.pop();
      const rows = new SampleRows(this.measures, this.published, this.servers.length);
      this.tick(tick, rows, watch);
      batches.push(...rows.batches());
      this.done = tick;
    }
    this.done = last;
    if (last - this.sweptAt >= SWEEP_EVERY_MS) this.sweep();
    return batches;
  }

  save(): LaneState {
    const waiting = new Map([...this.waiting].map(([tick, { values, length }]) => [tick, values.subarray(0, length)]));
    const { servers, slots, done, sweptAt } = this;
    return { series: this.series.subarray(0, this.table.size * WIDTH), servers, slots, waiting, done, sweptAt };
  }

  private tick(tick: number, rows: SampleRows, watch: RowWatcher): void {
    const { series, interval, terms, slots, isCounter, termOf } = this;
    this.applyPoints(tick);

    if (this.totals.length !== this.servers.length * terms.length) {
      this.totals = new Float64Array(this.servers.length * terms.length);
      this.counts = new Int32Array(this.totals.length);
    }
    const totals = this.totals.fill(0);
    const counts = this.counts.fill(0);
    const classes = new Map<number, number>();

    this.isLive = false;
    for (let at = 0, end = this.table.size * WIDTH; at < end; at += WIDTH) {
      if (series[at + WEIGHT]! > 0) {
        series[at + LEVEL] = series[at + AMOUNT]! / series[at + WEIGHT]!;
        series[at + AMOUNT] = series[at + WEIGHT] = 0;
      }
      const slot = series[at + SLOT]! | 0;
      let level = series[at + LEVEL]!;
      if (level !== level || termOf[slot]! < 0) continue;
      const age = tick - series[at + LAST_TIME]!;
      if (age >= interval && age > 1.5 * Math.abs(series[at + PERIOD]!)) {
        if (!isCounter[slot] || age > 4 * series[at + PERIOD]!) continue;
        // A sum that lacks an overdue counter would read as less load, so it is unknown for now.
        level = NaN;
      }
      this.isLive = true;
      const cell = (series[at + SERVER]! | 0) * terms.length + termOf[slot]!;
      totals[cell]! += level;
      counts[cell]!++;
      if (!slots[slot]![3]) continue;
      const key = series[at + SERVER]! * slots.length + slot;
      classes.set(key, (classes.get(key) ?? 0) + level);
    }

    const made = new Uint8Array(this.servers.length);
    for (let server = 0; server < this.servers.length; server++) {
      if (watch.skips?.(this.servers[server]!, tick)) continue;
      if (rows.addSample(tick, server, this.cores[server]!, totals, counts, server * terms.length)) made[server] = 1;
    }
    watch.made?.(tick, this.servers, made);
    for (const [key, total] of classes) {
      const server = Math.floor(key / slots.length);
      if (made[server]) rows.addClass(tick, server, slots[key % slots.length]![3]!, total);
    }
  }

  private applyPoints(tick: number): void {
    const queue = this.waiting.get(tick);
    if (!queue) return;
    this.waiting.delete(tick);
    this.queueTick = NaN;

    const { series, isCounter } = this;
    const { values, length } = queue;
    queue.length = 0;
    if (this.spareQueues.length < 8) this.spareQueues.push(queue);
    for (let next = 0; next < length; next += 3) {
      const at = values[next]! * WIDTH;
      const time = values[next + 1]!;
      const value = values[next + 2]!;
      const gap = time - series[at + LAST_TIME]!;
      // A sender that retries repeats its points.
      if (gap <= 0) continue;
      // After a backlog, only its newest points speak for this tick.
      if (value === STALE || time < tick - 2 * this.interval) series[at + AMOUNT] = series[at + WEIGHT] = 0;
      if (value === STALE || gap > LONGEST_GAP_MS) series[at + LEVEL] = NaN;
      if (value === STALE) continue;
      if (!isCounter[series[at + SLOT]! | 0]) {
        series[at + AMOUNT]! += value;
        series[at + WEIGHT]!++;
      } else if (gap <= LONGEST_GAP_MS) {
        series[at + AMOUNT]! += counterIncrease(series[at + LAST_VALUE]!, value);
        series[at + WEIGHT]! += gap / 1000;
      }
      if (series[at + PERIOD]! >= 0) series[at + PERIOD] = gap <= LONGEST_GAP_MS ? gap : 0;
      series[at + LAST_TIME] = time;
      series[at + LAST_VALUE] = value;
    }
  }

  /** Drops the series that have ended. */
  private sweep(): void {
    this.sweptAt = this.done;
    const since = this.done - LONGEST_GAP_MS;
    const state = this.save();
    if (state.series.some((time, at) => at % WIDTH === LAST_TIME && time < since && time > -Infinity))
      this.restore(state, since);
  }

  private restore({ series, servers, slots, waiting, done, sweptAt }: LaneState, since = -Infinity): void {
    this.done = done;
    this.sweptAt = sweptAt;
    this.isLive = done > -Infinity;
    this.queueTick = NaN;
    this.table = new ByteTable();
    this.series = new Float64Array(64 * WIDTH);
    [this.servers, this.published, this.cores, this.slots, this.isCounter, this.termOf] = [[], [], [], [], [], []];
    for (const map of [this.serverNumbers, this.slotNumbers, this.waiting]) map.clear();
    const ids = viewOf(new Uint8Array(series.buffer, series.byteOffset, series.byteLength));
    const awaited = new Uint8Array(series.length / WIDTH);
    for (const values of waiting.values()) for (let at = 0; at < values.length; at += 3) awaited[values[at]!] = 1;
    const renumbered = Int32Array.from(awaited, (isAwaited, old) => {
      const at = old * WIDTH;
      if (!isAwaited && series[at + LAST_TIME]! < since) return -1;
      this.find(ids, at + ID);
      const number = this.admit(series[at + ID]!, servers[series[at + SERVER]!]!, slots[series[at + SLOT]!]!);
      this.series.set(series.subarray(at + LAST_TIME, at + WIDTH), number * WIDTH + LAST_TIME);
      return number;
    });
    for (const tick of [...waiting.keys()].sort((a, b) => a - b)) {
      const values = waiting.get(tick)!;
      for (let at = 0; at < values.length; at += 3)
        this.add(renumbered[values[at]!]!, values[at + 1]!, values[at + 2]!);
    }
  }
}

export interface RowWatcher {
  skips?(server: string, tick: number): boolean;
  /** `made` holds 1 for each server that got a row. */
  made?(tick: number, servers: readonly string[], made: Uint8Array): void;
}

function doubled(values: Float64Array): Float64Array {
  const larger = new Float64Array(2 * values.length);
  larger.set(values);
  return larger;
}
