import type { ColumnInfo } from '../../analyze/cql/types.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';

export type Unit = 'bytes' | 'seconds' | 'percent';

export interface WantedColumn {
  /** The column's name in each batch. A header matches whatever its case, spaces and punctuation. */
  readonly name: string;
  readonly type: 'time' | 'number' | 'integer' | 'boolean' | 'text';
  /** The file must have the column. One that is not required and not there is left out of the batches. */
  readonly required?: boolean;
  /** The file must have the column, and a row with this cell empty is a bad row. */
  readonly filled?: boolean;
  /** Other headers that mean the same, in order of preference. */
  readonly aliases?: readonly string[];
  /** Values such as `1.5 GiB`, and headers such as `Memory (MB)`, are converted to this. */
  readonly unit?: Unit;
  /** It cannot be below zero, so a value that is becomes NULL and is counted, as NaN and infinities are. */
  readonly measured?: boolean;
}

const time: WantedColumn = {
  name: 'time',
  type: 'time',
  filled: true,
  aliases: ['timestamp', 'datetime', 'ts', 'date'],
};
const loadNames = ['requests', 'tps', 'rps', 'qps'];
const hostNames = ['host', 'hostname', 'instance', 'node', 'pod', 'series'];

const details: Readonly<Record<string, Partial<WantedColumn>>> = {
  time,
  server: { aliases: hostNames },
  source: { aliases: ['server', ...hostNames] },
  transactions: { aliases: loadNames },
  cpu: { unit: 'percent', aliases: ['cpu usage'] },
  memory: { unit: 'bytes', aliases: ['memory usage', 'mem'] },
  latency: { unit: 'seconds', aliases: ['response time'] },
  class: { filled: true },
  id: { aliases: ['event id', 'message id'] },
  level: { aliases: ['severity'] },
  text: { aliases: ['message', 'msg', 'content'] },
};

/** The columns of `samples`, `classes`, `messages` or `deploys`. */
export function streamColumns(stream: InputStream): WantedColumn[] {
  const { key, columns } = inputStreams[stream];
  return Object.entries(columns).map(([name, type]) => ({
    name,
    type,
    filled: name === key,
    measured: type === 'number',
    ...details[name],
  }));
}

const DECLARED_TYPES = {
  integer: 'integer',
  double: 'number',
  boolean: 'boolean',
  text: 'text',
  timestamp: 'time',
} as const;

/** The columns of a stream or a table that CQL declares. Each row of a stream has its first timestamp. */
export function declaredColumns(kind: string, columns: readonly ColumnInfo[]): WantedColumn[] {
  const time = kind === 'stream' ? columns.find(({ type }) => type === 'timestamp') : undefined;
  return columns.map((column) => ({ name: column.name, type: DECLARED_TYPES[column.type], filled: column === time }));
}

/** A whole service's load over time. */
export const demandColumns: readonly WantedColumn[] = [
  time,
  { name: 'transactions', type: 'number', required: true, measured: true, aliases: [...loadNames, 'demand', 'value'] },
];
