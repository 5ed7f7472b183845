import { once } from 'node:events';
import { remembering } from '../../analyze/cql/functions/scalar.js';
import type { Change, Registered } from '../../analyze/cql/index.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Format } from './options.js';
import { formatCsv, formatTable } from './output.js';

interface Printer {
  add(change: Change): void;
  /** Resolves once a slow reader has taken what was printed. */
  drained(): Promise<void>;
  finish(): void;
}

const CHUNK_ROWS = 4096;

const padded = (value: number, digits: number): string => String(value).padStart(digits, '0');

/** Formats times as ISO 8601, several times faster than Date does for times within one day. */
function timeFormatter(): (time: number) => string | null {
  let [day, date] = [NaN, ''];
  return (time) => {
    const ms = Math.floor(time) - day * DAY_MS;
    if (ms >= 0 && ms < DAY_MS) {
      const seconds = Math.floor(ms / 1000);
      const clock = `${padded(Math.floor(seconds / 3600), 2)}:${padded(Math.floor(seconds / 60) % 60, 2)}:${padded(seconds % 60, 2)}`;
      return `${date}${clock}.${padded(ms % 1000, 3)}Z`;
    }
    const text: string | null = new Date(time).toJSON();
    if (text !== null) [day, date] = [Math.floor(time / DAY_MS), text.slice(0, text.indexOf('T') + 1)];
    return text;
  };
}

function textOf(changes: readonly object[], format: Format, header: readonly string[], isFirst: boolean): string {
  switch (format) {
    case 'table':
      return (isFirst ? '' : '\n') + formatTable(changes, header);
    case 'csv':
      return formatCsv(changes, header, isFirst);
    case 'json':
      return (isFirst ? '[' : ',') + changes.map((change) => `\n  ${JSON.stringify(change)}`).join();
    case 'jsonl':
      return changes.map((change) => `${JSON.stringify(change)}\n`).join('');
  }
}

/** Prints a query's changes as they come. A long table comes in parts, each with its own heading and widths. */
export function changePrinter({ columns, yields }: Registered, format: Format): Printer {
  const names = columns.map(({ name }) => name);
  const times = columns.filter(({ type }) => type === 'timestamp').map(({ name }) => name);
  const isoOf = remembering(timeFormatter(), 64);
  // In flat formats, a column of the query that is called "at" or "sign" keeps its name.
  const free = (name: string): string => (names.some((own) => own.toLowerCase() === name) ? free(`_${name}`) : name);
  const [atName, signName] = [free('at'), free('sign')];
  const header = [atName, ...(format === 'csv' || yields === 'relation' ? [signName] : []), ...names];
  let held: object[] = [];
  let isFirst = true;

  const flush = (): void => {
    process.stdout.write(textOf(held, format, header, isFirst));
    held = [];
    isFirst = false;
  };
  return {
    add({ at, sign, row }) {
      for (const name of times) if (row[name] !== null) row[name] = isoOf(row[name] as number);
      if (format === 'json' || format === 'jsonl') held.push({ at: isoOf(at), sign, row });
      else {
        // The row is this listener's own. A spreadsheet would read a bare + or - as the start of a formula.
        row[atName] = isoOf(at);
        row[signName] = format === 'csv' ? (sign === '+' ? 1 : -1) : sign;
        held.push(row);
      }
      if (held.length >= CHUNK_ROWS) flush();
    },
    async drained() {
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    },
    finish() {
      if (format === 'table' && isFirst && held.length === 0) return console.error('The query gave no rows.');
      if (isFirst || held.length > 0) flush();
      if (format === 'json') process.stdout.write('\n]\n');
    },
  };
}
