import { designRow } from '../../analyze/capacity/designs.js';
import { capacityAggregates } from '../../analyze/capacity/statistics/aggregates.js';
import { valueAt, type Batch, type Value } from '../../analyze/cql/batch.js';
import { Engine, type ColumnInfo, type Registered } from '../../analyze/cql/index.js';
import { Statements, streamDeclarations, type Unit } from '../../analyze/statements.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { formatNumber, formatTime } from '../../knowledge/model/format.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import { Recall } from '../analysis/recall.js';
import type { JobContext } from './jobs.js';

export interface PreviewOutput {
  readonly name: string;
  readonly yields: Registered['yields'];
  readonly columns: readonly ColumnInfo[];
  /** What a relation holds at the end; or a stream's latest rows, newest first, each led by its instant. */
  readonly rows: readonly (readonly Value[])[];
  readonly total: number;
  readonly memoryBytes: number;
  readonly memoryBound: string;
}

export interface QueryPreview {
  readonly faults: readonly { readonly line: number; readonly column: number; readonly message: string }[];
  /** Why there are no results, or not all, though the text is right. */
  readonly stopped: string | null;
  readonly outputs: readonly PreviewOutput[];
  readonly rowsRead: number;
  readonly tookMs: number;
  /** The columns of all that a query may read. */
  readonly sources: Readonly<Record<string, readonly string[]>>;
}

export interface PreviewRequest {
  readonly cql: string;
  /** The site's capacity queries, by name. */
  readonly capacity: Readonly<Record<string, string>>;
  readonly from: number;
  readonly to: number;
}

const MOST_ROWS_SHOWN = 200;
const MOST_ROWS_READ = 5_000_000;
const BUDGET = { bytes: 256e6 };

function cellsAt(batch: Batch, columns: readonly ColumnInfo[], index: number): Value[] {
  return columns.map(({ name, type }) => {
    const value = valueAt(batch.columns[name], index);
    if (value === null) return null;
    return type === 'timestamp' ? new Date(value).toJSON() : type === 'boolean' ? Boolean(value) : value;
  });
}

/** Starts to follow a query. The function that it returns gives the result so far. */
function follow(
  engine: Engine,
  { name, yields, columns }: Registered,
): () => Pick<PreviewOutput, 'columns' | 'rows' | 'total'> {
  if (yields === 'relation') {
    return () => {
      const held = engine.snapshot(name);
      const rows = Array.from({ length: Math.min(held.length, MOST_ROWS_SHOWN) }, (_, index) =>
        cellsAt(held, columns, index),
      );
      return { columns, rows, total: held.length };
    };
  }
  let [rows, total] = [[] as Value[][], 0];
  engine.subscribeBatches(name, (changes) => {
    const newest = Array.from(
      { length: Math.min(changes.length, MOST_ROWS_SHOWN) },
      (_, back) => changes.length - 1 - back,
    );
    rows = [
      ...newest.map((index) => [formatTime(changes.at[index]!), ...cellsAt(changes, columns, index)]),
      ...rows,
    ].slice(0, MOST_ROWS_SHOWN);
    total += changes.length;
  });
  return () => ({ columns: [{ name: 'at', type: 'timestamp' }, ...columns], rows, total });
}

/** All that a unit reads, directly or through others. */
function readBy(unit: Unit, units: readonly Unit[]): Set<string> {
  const names = new Set(unit.reads);
  for (const name of names)
    for (const next of units.find(({ key }) => key.toLowerCase() === name)?.reads ?? []) names.add(next);
  return names;
}

/** Runs a text over stored rows, beside the generated queries, in an engine of its own. */
export async function previewQuery(
  { source, site, db, history }: JobContext,
  { cql, capacity, from, to }: PreviewRequest,
): Promise<QueryPreview> {
  const began = performance.now();
  let stopped: string | null = null;
  const past = new Recall(source);
  const engine = new Engine({
    history: past,
    aggregates: capacityAggregates(),
    onSuspend: (name, reason) => (stopped ??= `${name} was stopped: ${reason}`),
  });
  const statements = new Statements(engine);
  const generated = { ...streamDeclarations(), ...capacity };
  statements.set('generated', generated);
  const sources = Object.fromEntries(
    engine.list().map(({ name, columns }) => [name, columns.map((column) => column.name)]),
  );
  const blank = { faults: [], stopped, outputs: [], rowsRead: 0, tookMs: 0, sources };

  const errors = statements.trySet('tried', { cql }, () => ({ budget: BUDGET }));
  if (errors.length > 0)
    return {
      ...blank,
      faults: errors.map(({ line, column, reason, suggestion }) => ({
        line,
        column,
        message: `${reason}; ${suggestion}`,
      })),
    };
  const tried = statements.list().at(-1)!;
  const read = readBy(tried, statements.list());
  statements.set(
    'generated',
    Object.fromEntries(Object.entries(generated).filter(([name]) => read.has(name.toLowerCase()))),
  );

  const streams = Object.keys(inputStreams).filter((stream) => read.has(stream));
  const estimates = await Promise.all(streams.map((stream) => history.estimateRows({ stream, from, to })));
  const expected = estimates.reduce((sum, rows) => sum + rows, 0);
  if (expected > MOST_ROWS_READ) {
    return {
      ...blank,
      stopped: `That time holds about ${formatNumber(expected / 1e6)} million rows, and a trial reads ${MOST_ROWS_READ / 1e6} million at most; choose a shorter one.`,
    };
  }

  const queries = engine.list().filter(({ name, kind }) => kind === 'query' && tried.names.includes(name));
  const results = queries.map((query) => follow(engine, query));
  if (read.has('designs')) {
    const { services } = await site();
    const servers = new Fleet(await site(), await readServerStates(db)).all();
    engine.insert(
      'designs',
      servers.map(({ name, service, hardware }) => designRow(services.get(service)!, name, hardware)),
    );
  }
  let rowsRead = 0;
  for (const stream of streams) {
    for await (const batch of history.read({ stream, from, to })) {
      engine.push(stream, batch);
      rowsRead += batch.length;
    }
  }
  for (const [query, reason] of await past.fetch(engine.historyWanted(to), to, { db, history }))
    engine.suspend(query, reason);
  engine.advance(to);

  const stats = new Map(engine.stats().queries.map((query) => [query.name, query]));
  const outputs = queries.flatMap(({ name, yields }, index) => {
    const { state, bytes } = stats.get(name)!;
    return state === 'suspended'
      ? []
      : [
          {
            name,
            yields,
            ...results[index]!(),
            memoryBytes: bytes,
            memoryBound: engine.explain(name).memory.description,
          },
        ];
  });
  return { ...blank, stopped, outputs, rowsRead, tookMs: Math.round(performance.now() - began) };
}
