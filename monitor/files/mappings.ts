import { Zone } from '../../analyze/cql/functions/zone.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { parseNumber } from '../../knowledge/site/quantities.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { WantedColumn } from './columns.js';
import { unitFactor, type DecimalMark } from './numbers.js';
import { epochUnits, type DateOrder, type TimeStyle } from './times.js';

/** A wanted column, with what `--column` said of it. */
export interface MappedColumn extends WantedColumn {
  /** The header to read. `*` means that every other column is a series, named by its header. */
  header?: string;
  constant?: string;
  factor?: number;
  mark?: DecimalMark;
  order?: DateOrder;
  epoch?: TimeStyle['epoch'];
  fromLocal?: TimeStyle['fromLocal'];
}

function readerIn(zone: Zone): TimeStyle['fromLocal'] {
  let previous = NaN;
  return (clock) => {
    // In the hour that occurs twice, a reading means the instant that is nearer to the row before.
    const [first, second] = zone.readings(clock);
    return (previous = previous >= (first + second) / 2 ? second : first);
  };
}

function modifier(word: string, column: WantedColumn): Partial<MappedColumn> | undefined {
  if (column.type === 'time') {
    if (word === 'day-first' || word === 'month-first') return { order: word };
    if (Object.hasOwn(epochUnits, word)) return { epoch: word as TimeStyle['epoch'] };
    const zone = Zone.named(word);
    return zone ? { fromLocal: readerIn(zone) } : undefined;
  }
  if (column.type !== 'number' && column.type !== 'integer') return undefined;
  if (word === 'decimal-point' || word === 'decimal-comma') return { mark: word === 'decimal-point' ? '.' : ',' };
  const units = column.unit ? [column.unit] : (['bytes', 'seconds', 'percent'] as const);
  const factor = word.startsWith('x')
    ? parseNumber(word.slice(1))
    : units.map((unit) => unitFactor(word, unit)).find(Boolean);
  return factor === undefined ? undefined : { factor };
}

/** Applies mappings written `NAME=HEADER[:UNIT…]` or `NAME:=CONSTANT`. */
export function mapColumns(wanted: readonly WantedColumn[], mappings: readonly string[]): readonly MappedColumn[] {
  if (mappings.length === 0) return wanted;
  const columns: MappedColumn[] = wanted.map((column) => ({ ...column }));
  for (const mapping of mappings) {
    const [, name, sign, rest] = /^(.+?)(:?=)(.+)$/s.exec(mapping) ?? [];
    if (name === undefined || rest === undefined) {
      throw new UserError(`--column ${mapping} is not understood; write it like memory="Used memory:MB".`);
    }
    const column = columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
    if (!column) {
      const names = wanted.map((column) => column.name);
      throw new UserError(`--column ${mapping}: there is no column "${name}" to fill; ${suggest(name, names)}`);
    }
    if (sign === ':=') {
      column.constant = rest;
      continue;
    }
    const words = rest.split(':');
    for (let found; words.length > 1 && (found = modifier(words.at(-1)!, column)); words.pop()) {
      Object.assign(column, found);
    }
    if (words[0] === '' && words.length > 1) {
      const wanted =
        column.type === 'time'
          ? 'a time zone such as Europe/Berlin, day-first, month-first, s, ms, us, ns or excel'
          : `a unit of ${column.name}, a factor such as x0.1, decimal-point or decimal-comma`;
      throw new UserError(`--column ${mapping}: "${words.at(-1)}" is not ${wanted}.`);
    }
    column.header = words.join(':') || column.header;
  }
  return columns;
}
