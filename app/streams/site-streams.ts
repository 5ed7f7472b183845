import type { Batch, Column } from '../../analyze/cql/batch.js';
import type { ColumnInfo } from '../../analyze/cql/index.js';
import type { Query, StreamCall } from '../../analyze/cql/language/ast.js';
import { nodesIn, sourcesIn } from '../../analyze/syntax-nodes.js';
import { inputStreams, SITE_STREAM_PREFIX, type SiteStreamName } from '../../knowledge/model/streams.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { siteStatements } from '../analysis/site-statements.js';

export interface StreamColumn extends ColumnInfo {
  /** Its name in the log and in history. It includes the type, so rows from before an edit never have the wrong one. */
  readonly stored: string;
}

/** A `REGISTER STREAM` of the site's. */
export interface SiteStream {
  /** In lower case. */
  readonly name: string;
  readonly stored: SiteStreamName;
  readonly columns: readonly StreamColumn[];
  /** The column that says which partition gets a row. Without one, the first gets them all. */
  readonly key: StreamColumn | undefined;
}

export interface SiteStreams {
  /** By stored name. */
  readonly own: ReadonlyMap<string, SiteStream>;
  /** The stored names of the streams, of either kind, that a join by id reads. */
  readonly joined: ReadonlySet<string>;
}

const KEY_NAMES = ['server', 'service', 'source'];
const JOINS = ['join_once', 'unmatched'];

export const storedNameOf = (name: string): SiteStreamName => `${SITE_STREAM_PREFIX}${name.toLowerCase()}`;

/** The column that a call's `per` names, in lower case. */
export function perColumnOf({ named }: StreamCall): string | undefined {
  const per = named.find(({ name }) => name.text.toLowerCase() === 'per')?.value;
  return per?.kind === 'reference' ? per.path.at(-1)!.toLowerCase() : undefined;
}

/** Each join by id, with all that it reads, directly or through queries. */
function joinsIn(queries: ReadonlyMap<string, Query>): { per: string | undefined; reads: Set<string> }[] {
  return [...nodesIn([...queries.values()])]
    .filter((node): node is StreamCall => node.kind === 'function')
    .filter(({ name }) => JOINS.includes(name.text.toLowerCase()))
    .map((call) => {
      const reads = new Set(sourcesIn(call.inputs));
      for (const name of reads) for (const further of sourcesIn(queries.get(name))) reads.add(further);
      return { per: perColumnOf(call), reads };
    });
}

function workOut(source: SiteSource): SiteStreams {
  const statements = siteStatements(source);
  const queries = statements.filter((statement) => statement.kind === 'query');
  const joins = joinsIn(new Map(queries.map(({ name, query }) => [name.text.toLowerCase(), query])));
  const streams = statements.flatMap((statement) => {
    if (statement.kind !== 'stream') return [];
    const name = statement.name.text.toLowerCase();
    const time = statement.columns.find(({ type }) => type === 'timestamp');
    const columns = statement.columns.map((column): StreamColumn => {
      const { text } = column.name;
      return {
        name: text,
        type: column.type,
        stored: column === time ? 'time' : `${text.toLowerCase()} ${column.type}`,
      };
    });
    const readers = joins.filter(({ reads }) => reads.has(name));
    const [key] = (readers.length > 0 ? [readers[0]!.per] : KEY_NAMES).flatMap(
      (wanted) => columns.find((column) => column.type === 'text' && column.name.toLowerCase() === wanted) ?? [],
    );
    return { name, stored: storedNameOf(name), columns, key };
  });

  // The streams of a join are all divided by its `per`, or else none is; and that may undo another join's division.
  for (let isSettled = false; !isSettled;) {
    isSettled = true;
    for (const { per, reads } of joins) {
      const read = streams.filter(({ name }) => reads.has(name));
      if (read.every(({ key }) => key?.name.toLowerCase() === per) || read.every(({ key }) => !key)) continue;
      for (const stream of read) stream.key = undefined;
      isSettled = false;
    }
  }
  const names = joins.flatMap(({ reads }) => [...reads]);
  return {
    own: new Map(streams.map((stream) => [stream.stored, stream])),
    joined: new Set(names.map((name) => (Object.hasOwn(inputStreams, name) ? name : storedNameOf(name)))),
  };
}

const known = new WeakMap<SiteSource, SiteStreams>();

export const siteStreams = (source: SiteSource): SiteStreams =>
  known.getOrInsertComputed(source, () => workOut(source));

function renamed(stream: SiteStream, batch: Batch, from: 'name' | 'stored', to: 'name' | 'stored'): Batch {
  const columns = stream.columns.flatMap((column): [string, Column | undefined][] =>
    Object.hasOwn(batch.columns, column[from]) ? [[column[to], batch.columns[column[from]]]] : [],
  );
  return { length: batch.length, columns: Object.fromEntries(columns) };
}

export const asStored = (stream: SiteStream, batch: Batch): Batch => renamed(stream, batch, 'name', 'stored');
export const asDeclared = (stream: SiteStream, batch: Batch): Batch => renamed(stream, batch, 'stored', 'name');
