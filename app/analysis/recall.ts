import { Recording, type Batch, type HistoryPort, type HistoryWanted } from '../../analyze/cql/index.js';
import type { Insertion, StreamSpan } from '../../analyze/cql/index.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import { formatNumber } from '../../knowledge/model/format.js';
import type { ResultEvent } from '../../knowledge/model/results.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { countResults, linesOf, readResults } from '../../knowledge/store/results.js';
import { asDeclared, siteStreams, type SiteStream } from '../streams/site-streams.js';
import type { Surroundings } from './processor.js';

/** A window with an offset reads this far ahead, so that the store is asked seldom. */
const READ_AHEAD_MS = 5 * 60_000;
const ROWS_A_STEP = 500_000;
const MOST_STREAM_ROWS = 3_000_000;
const MOST_TABLE_ROWS = 500_000;
/** A name for the event time that no declared column has. */
const STAMP = '';

/** A trial of a query has no partition, and nothing to commit. */
type Sources = Pick<Surroundings, 'db' | 'history'> & Partial<Surroundings>;

interface Fetched extends StreamSpan {
  /** Or why they were not read. */
  readonly rows: Recording | string;
}

const covers = (held: StreamSpan, { stream, from, to }: StreamSpan): boolean =>
  held.stream === stream && held.from <= from && to <= held.to;

function insertionsOf(lines: readonly string[]): Insertion[] {
  const insertions: { at: number; rows: Insertion['rows'][number][] }[] = [];
  for (const line of lines) {
    const { at: stamp, row } = JSON.parse(line);
    const at = Date.parse(stamp);
    if (insertions.at(-1)?.at !== at) insertions.push({ at, rows: [] });
    insertions.at(-1)!.rows.push(row);
  }
  return insertions;
}

const unstoredLines = (events: readonly ResultEvent[], name: string): string[] =>
  events.flatMap((event) => (event.kind === 'changes' && event.feed.name === name ? linesOf(event.changes) : []));

/** The engine's history port in a running Headroom. The store answers slowly, so it is read before the engine asks. */
export class Recall implements HistoryPort {
  private spans: Fetched[] = [];
  private readonly tables = new Map<string, Insertion[]>();

  constructor(public source: SiteSource) {}

  /** Whether all of it is at hand. What is not wanted any more is let go. */
  holds({ spans, tables }: HistoryWanted): boolean {
    this.spans = this.spans.filter((held) => spans.some((span) => covers(held, span)));
    return tables.length === 0 && spans.every((span) => this.find(span));
  }

  /** Lets go of what was read ahead. */
  forget(): void {
    this.spans = [];
  }

  /** How far towards `until` the engine can go on what fits in memory. */
  async reach(
    { history }: Sources,
    now: number,
    until: number,
    wantedFor: (time: number) => HistoryWanted,
  ): Promise<number> {
    for (; Number.isFinite(now) && until - now > READ_AHEAD_MS; until = Math.ceil((now + until) / 2)) {
      const counts = await Promise.all(wantedFor(until).spans.map((span) => history.estimateRows(this.queryFor(span))));
      if (counts.every((rows) => rows <= ROWS_A_STEP)) break;
    }
    return until;
  }

  /** Returns the queries that cannot run, each with the reason. `now` is the engine's time. */
  async fetch(wanted: HistoryWanted, now: number, from: Sources): Promise<Map<string, string>> {
    const { db, partition, unstored = [] } = from;
    this.holds(wanted);
    for (const span of wanted.spans) if (!this.find(span)) this.spans.push(await this.fetchSpan(span, now, from));
    const refused = new Map<string, string>();
    this.tables.clear();
    for (const { name, readers } of wanted.tables) {
      const key = name.toLowerCase();
      const rows = await countResults(db, key, partition);
      if (rows > MOST_TABLE_ROWS) {
        const reason = `${name} holds ${rows} rows, and a query reads a table of ${MOST_TABLE_ROWS} at most`;
        for (const reader of readers) refused.set(reader, reason);
        continue;
      }
      const lines: (readonly string[])[] = [];
      let page = await readResults(db, key, 0, partition);
      for (; page.length > 0; page = await readResults(db, key, page.at(-1)!.last, partition))
        lines.push(...page.map((chunk) => chunk.lines));
      this.tables.set(name, insertionsOf([...lines.flat(), ...unstoredLines(unstored, key)]));
    }
    return refused;
  }

  read(stream: string, from: number, to: number): Batch {
    const rows = this.find({ stream, from, to })?.rows ?? 'its history was not read in time';
    if (typeof rows === 'string') throw new Error(rows);
    return rows.between(from, to);
  }

  /** In a replay the store is ahead of the engine. */
  table(name: string, before: number): Insertion[] {
    const insertions = this.tables.get(name) ?? [];
    this.tables.delete(name);
    return insertions.filter(({ at }) => at < before);
  }

  private siteStream(name: string): SiteStream | undefined {
    return [...siteStreams(this.source).own.values()].find((stream) => stream.name === name);
  }

  private queryFor(span: StreamSpan): StreamSpan {
    return { ...span, stream: this.siteStream(span.stream)?.stored ?? span.stream };
  }

  private find(span: StreamSpan): Fetched | undefined {
    return this.spans.find((held) => covers(held, span));
  }

  private async fetchSpan(
    wanted: StreamSpan,
    now: number,
    { history, ownRows = (_, batch) => batch }: Sources,
  ): Promise<Fetched> {
    const span = { ...wanted, to: Math.max(wanted.to, Math.min(wanted.to + READ_AHEAD_MS, now - READ_AHEAD_MS)) };
    const query = this.queryFor(span);
    const expected = await history.estimateRows({ ...query, to: wanted.to });
    if (expected > MOST_STREAM_ROWS) {
      const rows = `its window holds about ${formatNumber(expected)} stored rows, and the limit is ${MOST_STREAM_ROWS}`;
      return { ...wanted, rows };
    }
    const batches: Batch[] = [];
    const declared = this.siteStream(span.stream);
    for await (const batch of history.read(query)) {
      const own = ownRows(query.stream, batch);
      if (own)
        batches.push(
          declared ? { ...own, columns: { ...asDeclared(declared, own).columns, [STAMP]: timesOf(own) } } : own,
        );
    }
    return { ...span, rows: new Recording(batches, declared ? STAMP : 'time') };
  }
}
