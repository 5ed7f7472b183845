import type { Feed, ResultChange, ResultEvent } from '../knowledge/model/results.js';
import { valueAt } from './cql/batch.js';
import type { Batch, ChangeBatch, ColumnInfo, Registered } from './cql/index.js';
import type { AnalysisModule, ModuleContext } from './module.js';
import { feedsOf, siteScript } from './site-scripts.js';
import type { AnalyzeSite } from './site.js';

/** Each row as JSON. */
export function rowTexts(batch: Batch, columns: readonly ColumnInfo[]): string[] {
  const texts = Array<string>(batch.length).fill('');
  columns.forEach(({ name, type }, place) => {
    const label = `${place === 0 ? '{' : ','}${JSON.stringify(name)}:`;
    const end = place === columns.length - 1 ? '}' : '';
    let [last, text]: [unknown, string] = [undefined, ''];
    for (let row = 0; row < batch.length; row++) {
      const value = valueAt(batch.columns[name], row);
      if (value !== last) {
        const shown =
          value === null ? null : type === 'timestamp' ? new Date(value) : type === 'boolean' ? Boolean(value) : value;
        [last, text] = [value, label + JSON.stringify(shown) + end];
      }
      texts[row] += text;
    }
  });
  return texts;
}

export const resultChanges = (batch: ChangeBatch, columns: readonly ColumnInfo[]): ResultChange[] =>
  rowTexts(batch, columns).map((row, index) => ({
    at: batch.at[index]!,
    sign: batch.signs[index]! > 0 ? '+' : '-',
    row,
  }));

/** Hands on the rows of the site's published and storing queries. It keeps nothing. */
export class ResultModule implements AnalysisModule<null> {
  private published: { query: Registered; feed: Feed }[] = [];
  private dropped: string[] = [];
  private unsubscribe: (() => void)[] = [];
  /** Queries may have started afresh, or stopped, since the store last heard of them. */
  mustRestate = true;

  constructor(
    private readonly context: ModuleContext,
    private readonly emit: (event: ResultEvent) => void,
  ) {}

  setSite({ source }: AnalyzeSite): void {
    const { engine, book } = this.context;
    const feeds = feedsOf(source);
    const queries = engine.list().filter(({ kind }) => kind === 'query');
    const pairsBy = (nameOf: (query: Registered) => string | undefined): typeof this.published =>
      queries.flatMap((query) => {
        const feed = feeds.get(nameOf(query)?.toLowerCase() ?? '');
        return feed ? { query, feed } : [];
      });
    this.published = pairsBy(({ name }) => name);
    this.dropped = siteScript(source).drops.map(({ name }) => name.text.toLowerCase());
    for (const stop of this.unsubscribe) stop();
    this.unsubscribe = [...this.published, ...pairsBy(({ into }) => into)].map(({ query, feed }) =>
      engine.subscribeBatches(query.name, (batch) => {
        if (!book.quiet && batch.length > 0)
          this.emit({ kind: 'changes', feed, changes: resultChanges(batch, query.columns) });
      }),
    );
    this.mustRestate = true;
  }

  nextDue(now: number): number {
    const { engine, book } = this.context;
    if (book.quiet || !this.mustRestate) return Infinity;
    this.mustRestate = false;
    for (const name of this.dropped) this.emit({ kind: 'dropped', name });
    const stopped = new Set(engine.stats().queries.flatMap(({ name, reason }) => (reason ? name : [])));
    for (const { query, feed } of this.published) {
      const { name, yields, columns } = query;
      const rows = yields === 'stream' ? undefined : stopped.has(name) ? [] : rowTexts(engine.snapshot(name), columns);
      this.emit({ kind: 'restated', feed, at: now, rows });
    }
    return Infinity;
  }

  save(): null {
    return null;
  }

  restore(): void {}
}
