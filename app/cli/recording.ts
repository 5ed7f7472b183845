import type { Batch, TextColumn } from '../../analyze/cql/batch.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import type { InputStream } from '../../knowledge/model/streams.js';
import { SortedRows, stretchesOf } from './sorted-rows.js';

const STEPS_KEPT = 15;

export interface Sighting {
  first: number;
  last: number;
  rows: number;
  /** The first few times between its samples. */
  readonly steps: number[];
}

/** Rows of any streams in any order, given back by time in bounded memory. */
export class Recording {
  readonly servers = new Map<string, Sighting>();
  first = Infinity;
  last = -Infinity;
  rows = 0;
  private readonly streams = new Map<InputStream, SortedRows>();

  add(stream: InputStream, batch: Batch): void {
    if (!this.streams.has(stream))
      this.streams.set(stream, new SortedRows('time', stream === 'samples' ? (run) => this.survey(run) : undefined));
    this.streams.get(stream)!.add(batch);
    this.rows += batch.length;
  }

  /** Call it after the last `add`. */
  finish(): void {
    for (const rows of this.streams.values()) {
      rows.seal();
      [this.first, this.last] = [Math.min(this.first, rows.first), Math.max(this.last, rows.last)];
    }
  }

  /** Every row at or before `complete` has been given once that batch has. */
  *read(): Generator<{ stream: InputStream; batch: Batch; complete: number }> {
    let earlier = this.first - 1;
    for (const { batches, complete } of stretchesOf(this.streams)) {
      for (const [index, [stream, batch]] of batches.entries())
        yield { stream, batch, complete: index === batches.length - 1 ? complete : earlier };
      earlier = complete;
    }
  }

  close(): void {
    for (const rows of this.streams.values()) rows.close();
  }

  private survey(run: Batch): void {
    const times = timesOf(run);
    const { dictionary, codes } = run.columns.server as TextColumn;
    const sightings = dictionary.map((name) => {
      return this.servers.getOrInsertComputed(name, () => ({ first: Infinity, last: -Infinity, rows: 0, steps: [] }));
    });
    for (let i = 0; i < run.length; i++) {
      const [time, seen] = [times[i]!, sightings[codes[i]!]!];
      if (seen.rows++ > 0 && time > seen.last && seen.steps.length < STEPS_KEPT) seen.steps.push(time - seen.last);
      if (time < seen.first) seen.first = time;
      if (time > seen.last) seen.last = time;
    }
  }
}
