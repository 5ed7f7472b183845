import type { Batch, TextColumn } from '../cql/batch.js';
import type { Costed } from './designs.js';
import type { Point } from './fit.js';

/** Means of a few samples are fitted, since load and use are seldom measured over the very same seconds. */
const SMALLEST_BLOCK = 6;
const POINTS = { fewest: 200, most: 20_000 };

interface Block {
  count: number;
  load: number;
  use: number;
}

/** Reduces one service's samples to the points that a design is fitted to, and finds its peak load. */
export class Survey {
  readonly points: Record<Costed, Point[]> = { cpu: [], memory: [] };
  private readonly blocks: Record<Costed, Block[]> = { cpu: [], memory: [] };
  private readonly blockSize: number;
  /** Each server's mean load, by the step in which it was measured. */
  private readonly steps = new Map<number, Map<number, Block>>();
  private peakLoad = 0;

  /** `servers` numbers the service's servers; `rows` is how many samples they have in all. */
  constructor(
    private readonly servers: ReadonlyMap<string, number>,
    rows: number,
    private readonly stepMs: number,
  ) {
    const least = Math.min(SMALLEST_BLOCK, Math.floor(rows / servers.size / 4), Math.floor(rows / POINTS.fewest));
    this.blockSize = Math.max(1, least, Math.min(Math.floor(rows / servers.size / 4), Math.ceil(rows / POINTS.most)));
  }

  /** The highest total load in any step. */
  get peak(): number {
    return this.peakLoad;
  }

  /** No row at or before `complete` is still to come. */
  add({ length, columns }: Batch, complete: number): void {
    const { time, transactions, cpu, memory } = columns as Record<string, Float64Array | undefined>;
    const { dictionary, codes } = columns.server as TextColumn;
    const numbers = dictionary.map((name) => this.servers.get(name));
    for (let i = 0; i < length; i++) {
      const [server, load] = [numbers[codes[i]!], transactions?.[i] ?? NaN];
      if (server === undefined || Number.isNaN(load)) continue;
      this.addUse('cpu', time![i]!, server, load, cpu?.[i] ?? NaN);
      this.addUse('memory', time![i]!, server, load, memory?.[i] ?? NaN);
      const step = Math.floor(time![i]! / this.stepMs);
      const loads = this.steps.get(step) ?? this.steps.set(step, new Map()).get(step)!;
      const block = loads.get(server) ?? loads.set(server, { count: 0, load: 0, use: 0 }).get(server)!;
      block.load += (load - block.load) / ++block.count;
    }
    this.closeSteps(complete);
  }

  closeSteps(complete: number): void {
    for (const [step, loads] of this.steps) {
      if ((step + 1) * this.stepMs > complete) continue;
      this.peakLoad = Math.max(
        this.peakLoad,
        [...loads.values()].reduce((sum, { load }) => sum + load, 0),
      );
      this.steps.delete(step);
    }
  }

  private addUse(resource: Costed, time: number, server: number, load: number, use: number): void {
    // A saturated CPU shows less than the load cost.
    if (Number.isNaN(use) || (resource === 'cpu' && use >= 99 && use <= 100)) return;
    const block = (this.blocks[resource][server] ??= { count: 0, load: 0, use: 0 });
    block.load += (load - block.load) / ++block.count;
    block.use += (use - block.use) / block.count;
    if (block.count < this.blockSize) return;
    this.points[resource].push({ time, server, load: block.load, use: block.use });
    block.count = 0;
  }
}
