import { formatNumber, formatTime } from '../knowledge/model/format.js';
import type { Change, Registered, Value } from './cql/index.js';
import type { Subject } from './finding-book.js';
import type { AnalysisModule, ModuleContext } from './module.js';
import { registerSiteCql } from './site-cql.js';
import { feedsOf } from './site-scripts.js';
import type { AnalyzeSite } from './site.js';

/** A finding from a stream closes after this long without a row. */
const QUIET_MS = 5 * 60_000;
/** Past this many findings of one query, further rows go to a single one about the query itself. */
const MOST_SUBJECTS = 1000;

type Row = Record<string, Value>;

interface Tracked {
  readonly subject: Subject;
  /** Rows that a relation holds about the subject. */
  rows: number;
  closes: number;
}

const keyOf = ({ query, service, server, source }: Subject): string => JSON.stringify([query, service, server, source]);

/** The queries that operations wait for. */
function awaitedQueries(site: object): string[] {
  const { operations = {} } = site as { operations?: Record<string, { event?: { query?: string[] } }> };
  return Object.values(operations).flatMap(({ event }) => event?.query?.map((name) => name.toLowerCase()) ?? []);
}

/** Runs the site's own CQL. A row is a finding if nothing reads, stores or publishes it, or if an operation waits for it. */
export class QueryModule implements AnalysisModule<Map<string, Tracked>> {
  private site!: AnalyzeSite;
  private watched: Registered[] = [];
  private unsubscribe: (() => void)[] = [];
  private tracked = new Map<string, Tracked>();
  private readonly counts = new Map<string, number>();
  private nextClose = Infinity;
  private needsRecount = true;

  constructor(private readonly context: ModuleContext) {}

  setSite(site: AnalyzeSite): void {
    const { engine, statements } = this.context;
    this.site = site;
    const [fault] = registerSiteCql(statements, site);
    if (fault) throw fault;
    const units = statements.list().filter(({ owner }) => owner === 'site');
    const own = new Set(units.flatMap(({ names }) => names));
    const read = new Set(units.flatMap(({ reads }) => reads));
    const storing = engine.list().flatMap(({ name, into }) => (into ? name.toLowerCase() : []));
    for (const name of [...storing, ...feedsOf(site.source).keys()]) read.add(name);
    for (const name of awaitedQueries(site)) read.delete(name);
    this.watched = engine
      .list()
      .filter(({ name, kind }) => kind === 'query' && own.has(name) && !read.has(name.toLowerCase()));
    for (const stop of this.unsubscribe) stop();
    this.unsubscribe = this.watched.map((query) => engine.subscribe(query.name, (change) => this.note(query, change)));
    this.needsRecount = true;
  }

  nextDue(now: number): number {
    if (this.needsRecount) this.recount(now);
    return Infinity;
  }

  advance(time: number): void {
    if (time < this.nextClose) return;
    const due = [...this.tracked]
      .filter(([, { closes }]) => closes <= time)
      .sort(([, a], [, b]) => a.closes - b.closes);
    for (const [key, { subject, closes }] of due) {
      this.tracked.delete(key);
      this.counts.set(subject.query!, this.counts.get(subject.query!)! - 1);
      this.context.book.close(closes, subject);
    }
    this.nextClose = Infinity;
    for (const { closes } of this.tracked.values()) this.nextClose = Math.min(this.nextClose, closes);
  }

  /** A query has overrun its budget. */
  suspended(query: string, reason: string, time: number): void {
    const summary = `The query ${query} is suspended: ${reason}. Edit its file to start it again.`;
    this.context.book.raise(time, { kind: 'query', began: time, source: query, summary, evidence: { reason } });
  }

  save(): Map<string, Tracked> {
    return this.tracked;
  }

  restore(tracked: Map<string, Tracked>): void {
    this.tracked = tracked;
  }

  private track(subject: Subject, closes: number): Tracked {
    const key = keyOf(subject);
    if (!this.tracked.has(key)) {
      this.tracked.set(key, { subject, rows: 0, closes });
      this.counts.set(subject.query!, (this.counts.get(subject.query!) ?? 0) + 1);
    }
    return this.tracked.get(key)!;
  }

  private subjectOf(query: string, row: Row): Subject {
    const text = (column: string): string | undefined => {
      const [, value] = Object.entries(row).find(([name]) => name.toLowerCase() === column) ?? [];
      return typeof value === 'string' ? value : undefined;
    };
    const server = text('server');
    const service = text('service') ?? this.site.servers.get(server ?? '')?.service;
    const subject = { kind: 'query', query, service, server, source: text('source') } as const;
    const hasRoom = (this.counts.get(query) ?? 0) < MOST_SUBJECTS || this.tracked.has(keyOf(subject));
    return hasRoom ? subject : { kind: 'query', query };
  }

  private note({ name, yields, columns }: Registered, { at, sign, row }: Change): void {
    // A row that leaves and one that comes at the same instant leave the finding open.
    this.advance(at - 1);
    const subject = this.subjectOf(name, row);
    const tracked = this.track(subject, at);
    if (yields === 'relation') tracked.rows = Math.max(0, tracked.rows + (sign === '+' ? 1 : -1));
    tracked.closes = tracked.rows > 0 ? Infinity : yields === 'relation' ? at : at + QUIET_MS;
    this.nextClose = Math.min(this.nextClose, tracked.closes);
    if (sign === '-' || this.context.book.get(subject)) return;

    const values = columns.map(({ name: column, type }): [string, Value] => {
      const value = row[column] ?? null;
      return [column, type === 'timestamp' && value !== null ? formatTime(Number(value)) : value];
    });
    const shown = values.map(
      ([column, value]) => `${column} ${typeof value === 'number' ? formatNumber(value) : value}`,
    );
    const affected = subject.server === undefined ? undefined : [subject.server];
    const summary = `The query ${name} gave a row: ${shown.join(', ').slice(0, 500)}.`;
    this.context.book.raise(at, { ...subject, began: at, affected, summary, evidence: Object.fromEntries(values) });
  }

  /** After an edit or a restart. A finding that nothing now supports gets a quiet time in which to come back. */
  private recount(now: number): void {
    const { book, engine } = this.context;
    const earlier = this.tracked;
    this.needsRecount = false;
    this.tracked = new Map();
    this.counts.clear();
    const stopped = new Set(engine.stats().queries.flatMap(({ name, reason }) => (reason ? name : [])));
    const names = new Set(this.watched.map(({ name }) => name));
    for (const finding of book.all().filter(({ kind }) => kind === 'query')) {
      const { query, service, server, source } = finding;
      const closes = Math.min(earlier.get(keyOf(finding))?.closes ?? Infinity, now + QUIET_MS);
      if (query !== undefined && names.has(query))
        this.track({ kind: 'query', query, service, server, source }, closes);
      else if (query !== undefined || !stopped.has(source!)) book.close(now, finding);
    }
    for (const query of this.watched) {
      if (query.yields !== 'relation' || stopped.has(query.name)) continue;
      for (const row of engine.rows(query.name)) this.note(query, { at: now, sign: '+', row });
    }
    this.nextClose = -Infinity;
  }
}
