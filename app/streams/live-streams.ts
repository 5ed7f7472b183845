import type { Analyzer } from '../../analyze/analyzer.js';
import { filterRows, takeRows, type Batch } from '../../analyze/cql/batch.js';
import { SharedJoins, type SavedJoins } from '../../analyze/cql/index.js';
import { firstAtOrAfter, inTimeOrder, timesOf } from '../../knowledge/history/arrange.js';
import type { SiteStreamName } from '../../knowledge/model/streams.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import type { Database } from '../../knowledge/store/database.js';
import { JoinIds } from '../../knowledge/store/join-ids.js';
import type { Ledger, TimelySpan } from '../analysis/processor.js';
import { asDeclared, siteStreams, type SiteStreams } from './site-streams.js';

interface Rows {
  readonly stream: string;
  readonly batch: Batch;
}

export interface SavedStreams {
  readonly joins: SavedJoins;
  /** Each in time order, with how many of its rows the analyzer has had. */
  readonly timely: (Rows & { given: number })[];
  readonly untimely: Rows[];
}

/**
 * The site's own streams and its joins by id, in one partition. It outlives the analyzer, and keeps rows until time
 * reaches them, so that neither an edit of a query nor a rebuild from history loses one.
 */
export class LiveStreams implements Ledger {
  readonly joins = new SharedJoins();
  private streams: SiteStreams = { own: new Map(), joined: new Set() };
  private timely: SavedStreams['timely'] = [];
  private untimely: Rows[] = [];
  private ids: JoinIds | undefined;
  private time = 0;

  get names(): SiteStreamName[] {
    return Array.from(this.streams.own.values(), ({ stored }) => stored);
  }

  setSite(source: SiteSource): void {
    this.streams = siteStreams(source);
  }

  /** Takes the rows that the timeline does not give the analyzer itself. */
  receive(stream: string, rows: Batch, { after, until }: TimelySpan): void {
    const times = timesOf(rows);
    const isTimely = (row: number): boolean => times[row]! > after && times[row]! <= until;
    if (this.streams.own.has(stream)) {
      const batch = inTimeOrder(filterRows(rows, isTimely));
      if (batch.length > 0) this.timely.push({ stream, batch, given: 0 });
    }
    if (this.streams.joined.has(stream)) {
      const batch = filterRows(rows, (row) => !isTimely(row));
      if (batch.length > 0) this.untimely.push({ stream, batch });
    }
  }

  /** Call it before the analyzer advances to `time`. */
  release(analyzer: Analyzer, time: number): void {
    if (this.joins.paused) return;
    this.time = time;
    for (const held of this.timely) {
      const { stream, batch, given } = held;
      if (timesOf(batch)[given]! > time) continue;
      held.given = firstAtOrAfter(timesOf(batch), batch.length, time + 1);
      const due = Int32Array.from({ length: held.given - given }, (_, index) => given + index);
      this.push(analyzer, stream, takeRows(batch, due));
    }
    this.timely = this.timely.filter(({ batch, given }) => given < batch.length);
    for (const { stream, batch } of this.untimely.splice(0)) this.push(analyzer, stream, batch, time);
  }

  /** `stream` is a stored name, which the site may no longer have. */
  push(analyzer: Analyzer, stream: string, batch: Batch, lateAt?: number): void {
    const own = this.streams.own.get(stream);
    if (own) analyzer.pushAsIs(own.name, asDeclared(own, batch), lateAt);
    else if (lateAt !== undefined && this.streams.joined.has(stream)) analyzer.pushAsIs(stream, batch, lateAt);
  }

  settle(db: Database, partition: number, isReplaying: boolean): Promise<void> {
    this.ids ??= new JoinIds(db, partition);
    this.ids.isReplaying = isReplaying;
    return this.joins.settle(this.ids);
  }

  async write(db: Database): Promise<void> {
    await this.ids?.write(db, this.time);
  }

  clear(): void {
    this.ids?.clear();
  }

  save(): SavedStreams {
    return { joins: this.joins.save(), timely: this.timely, untimely: this.untimely };
  }

  restore({ joins, timely, untimely }: SavedStreams): void {
    this.joins.restore(joins);
    [this.timely, this.untimely] = [timely, untimely];
  }
}
