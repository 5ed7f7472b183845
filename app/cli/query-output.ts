import type { Change, Registered, Value } from '../../analyze/cql/index.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Format } from './options.js';
import { formatCsv, printRows } from './output.js';

interface Printer {
  add(change: Change): void;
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

/** Prints a query's changes as they come, except as a table, whose widths need them all. */
export function changePrinter({ columns, yields }: Registered, format: Format): Printer {
  const names = columns.map(({ name }) => name);
  const times = columns.filter(({ type }) => type === 'timestamp').map(({ name }) => name);
  const isoOf = timeFormatter();
  // In flat formats, a column of the query that is called "at" or "sign" keeps its name.
  const free = (name: string): string => (names.some((own) => own.toLowerCase() === name) ? free(`_${name}`) : name);
  const [atName, signName] = [free('at'), free('sign')];
  const header = [atName, ...(format === 'csv' || yields === 'relation' ? [signName] : []), ...names];
  let held: object[] = [];
  let isFirst = true;

  const flush = (): void => {
    const lines = format === 'csv' ? [] : held.map((change) => JSON.stringify(change));
    if (format === 'csv') process.stdout.write(formatCsv(held, header, isFirst));
    else if (format === 'json')
      process.stdout.write(
        `${isFirst ? '[' : held.length > 0 ? ',' : ''}${lines.map((line) => `\n  ${line}`).join(',')}`,
      );
    else if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
    held = [];
    isFirst = false;
  };
  return {
    add({ at, sign, row }) {
      for (const name of times) if (row[name] !== null) row[name] = isoOf(row[name] as number);
      // A spreadsheet would read a bare + or - as the start of a formula.
      const flatSign: Value = format === 'csv' ? Number(`${sign}1`) : sign;
      const isFlat = format === 'csv' || format === 'table';
      held.push(isFlat ? { [atName]: isoOf(at), [signName]: flatSign, ...row } : { at: isoOf(at), sign, row });
      if (format !== 'table' && held.length >= CHUNK_ROWS) flush();
    },
    finish() {
      if (format === 'table') return printRows(held, format, { columns: header, empty: 'The query gave no rows.' });
      flush();
      if (format === 'json') process.stdout.write('\n]\n');
    },
  };
}
