import type { WindowShape } from '../language/ast.js';
import type { MemoryBound, MemoryPart } from '../types.js';
import { describeAll, type Term } from './term.js';

/** How many rows a relation can hold: `count` of them for `per`. */
export interface Extent {
  readonly growth: MemoryBound['growth'];
  readonly count: number;
  readonly per: string;
}

const GROWTHS = ['constant', 'keys', 'rate', 'unbounded'] as const;
const rank = ({ growth }: { growth: Extent['growth'] }): number => GROWTHS.indexOf(growth);

const fixedExtent = (count: number): Extent => ({ growth: 'constant', count, per: '' });
export const streamExtent = (name: string): Extent => ({ growth: 'unbounded', count: 1, per: `every row of ${name}` });
export const tableExtent = (name: string): Extent => ({ growth: 'keys', count: 1, per: `each row of ${name}` });

const UNITS = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000, millisecond: 1 });

export function describeDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0)!;
  return `${ms / size} ${unit}${ms === size ? '' : 's'}`;
}

export const spanExtent = (ms: number): Extent => ({
  growth: 'rate',
  count: 1,
  per: `each row that arrives in ${describeDuration(ms)}`,
});

/** The distinct values of `keys` among some rows. Names and whole numbers recur; times and measures do not. */
export function keysExtent(keys: readonly Term[], rows: Extent): Extent {
  if (keys.length === 0) return fixedExtent(1);
  const recur = keys.every(({ type }) => type !== 'double' && type !== 'timestamp');
  if (!recur || rows.growth === 'constant') return rows;
  return { growth: 'keys', count: 1, per: `each ${describeAll(keys, ' and ')}` };
}

export function windowExtent(shape: WindowShape, partition: readonly Term[], stream: Extent): Extent {
  if (shape.kind === 'unbounded') return stream;
  if (shape.kind === 'since') return spanExtent(86_400_000);
  if (shape.kind === 'range') return spanExtent(shape.range + shape.slide - 1);
  if (shape.rows === Infinity) return stream;
  const partitions = keysExtent(partition, shape.idle === undefined ? stream : spanExtent(shape.idle));
  return { ...partitions, count: shape.rows + shape.slide - 1 };
}

export function describeWindow(shape: WindowShape, partition: readonly Term[]): string {
  const upper = (ms: number): string => describeDuration(ms).toUpperCase();
  const words = partition.length > 0 ? [`PARTITION BY ${describeAll(partition)}`] : [];
  if (shape.kind === 'unbounded') words.push('RANGE UNBOUNDED');
  if (shape.kind === 'since')
    words.push(`SINCE '${new Date(shape.minuteOfDay * 60_000).toISOString().slice(11, 16)}' DAILY '${shape.zone}'`);
  if (shape.kind === 'range') words.push(shape.range === 1 ? 'NOW' : `RANGE ${upper(shape.range)}`);
  if (shape.kind === 'rows' && shape.rows < Infinity) words.push(`ROWS ${shape.rows}`);
  if ('slide' in shape && shape.slide > 1)
    words.push(`SLIDE ${shape.kind === 'rows' ? shape.slide : upper(shape.slide)}`);
  if (shape.kind === 'range' && shape.past)
    words.push(
      'at' in shape.past ? `AT '${new Date(shape.past.at).toISOString()}'` : `OFFSET ${upper(shape.past.offset)}`,
    );
  if (shape.kind === 'rows' && shape.idle !== undefined) words.push(`IDLE ${upper(shape.idle)}`);
  return `[${words.join(' ')}]`;
}

export function combinedExtent(a: Extent, b: Extent, how: 'union' | 'join'): Extent {
  if (a.growth === 'constant' && b.growth === 'constant')
    return fixedExtent(how === 'union' ? a.count + b.count : (a.count + 1) * (b.count + 1));
  const { growth, per } = rank(a) >= rank(b) ? a : b;
  return { growth, count: 1, per: growth === 'unbounded' ? per : `each row of the ${how}` };
}

/** The cost of keeping `fields` doubles for each row. */
export const costOf = ({ growth, count, per }: Extent, fields: number): MemoryPart => ({
  growth,
  bytes: 8 * fields * count,
  per,
});

/** A hash table spends about this many doubles on an entry, beside its fields. */
export const HASH_FIELDS = 3;

// `toLocaleString` would load the locale's data, which takes longer than compiling a site's queries.
const grouped = (count: number): string => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');

export function boundOf(costs: readonly MemoryPart[]): MemoryBound {
  const merged = new Map<string, MemoryPart>();
  for (const cost of costs) merged.set(cost.per, { ...cost, bytes: cost.bytes + (merged.get(cost.per)?.bytes ?? 0) });
  const parts = [...merged.values()].filter(({ bytes }) => bytes > 0).sort((a, b) => rank(b) - rank(a));
  const words = parts.map(({ bytes, per }) => `${grouped(bytes)} B${per && ` for ${per}`}`);
  return { growth: parts[0]?.growth ?? 'constant', description: words.join(', plus ') || 'no state', parts };
}
