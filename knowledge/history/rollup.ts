import { concatBatches, isText, takeRows, type Batch, type Column } from '../../analyze/cql/batch.js';
import { timesOf } from './arrange.js';

// A roll-up has a row for each step and set of text values: `rows`, and for each measure its mean and `NAME_max`.
// Roll-ups of the same step add up, so late rows and backfill never make one be recomputed.

const isMeasure = (name: string): boolean => name !== 'time' && name !== 'rows' && !name.endsWith('_max');

/** Raw rows as a roll-up of one row each. */
function asRollup(batch: Batch): Batch {
  if (batch.columns.rows) return batch;
  const columns: Record<string, Column | undefined> = {
    ...batch.columns,
    rows: new Float64Array(batch.length).fill(1),
  };
  for (const [name, column] of Object.entries(batch.columns)) {
    if (column && !isText(column) && isMeasure(name)) columns[`${name}_max`] = column;
  }
  return { length: batch.length, columns };
}

function groupRows(batch: Batch, stepMs: number): { groups: Int32Array; firstRows: number[] } {
  const texts = Object.values(batch.columns).filter((column) => column !== undefined && isText(column));
  const times = timesOf(batch);
  const stepsBySeries = new Map<number, Map<number, number>>();
  const groups = new Int32Array(batch.length);
  const firstRows: number[] = [];
  for (let row = 0, lastSeries = -1, lastStep = NaN; row < batch.length; row++) {
    let series = 0;
    for (const { dictionary, codes } of texts) series = series * (dictionary.length + 1) + codes[row]! + 1;
    const step = Math.floor(times[row]! / stepMs);
    if (series === lastSeries && step === lastStep) {
      groups[row] = groups[row - 1]!;
      continue;
    }
    const steps = stepsBySeries.get(series) ?? stepsBySeries.set(series, new Map()).get(series)!;
    if (!steps.has(step)) steps.set(step, firstRows.push(row) - 1);
    groups[row] = steps.get(step)!;
    lastSeries = series;
    lastStep = step;
  }
  return { groups, firstRows };
}

/** Rolls raw rows, finer roll-ups or both up to steps of `stepMs`, each stamped with its start. */
export function rollUp(batches: readonly Batch[], stepMs: number): Batch {
  const all = batches.length === 1 ? asRollup(batches[0]!) : concatBatches(batches.map(asRollup));
  if (all.length === 0) return all;
  const { groups, firstRows } = groupRows(all, stepMs);
  const result = takeRows(all, firstRows);
  const weights = all.columns.rows as Float64Array;
  for (const [name, column] of Object.entries(all.columns)) {
    if (!column || isText(column)) continue;
    const into = result.columns[name] as Float64Array;
    if (name === 'time') {
      for (let group = 0; group < into.length; group++) into[group] = Math.floor(into[group]! / stepMs) * stepMs;
    } else if (name.endsWith('_max')) {
      for (let row = 0; row < all.length; row++) {
        if (column[row]! > into[groups[row]!]! || Number.isNaN(into[groups[row]!])) into[groups[row]!] = column[row]!;
      }
    } else {
      const counts = new Float64Array(into.length);
      into.fill(0);
      for (let row = 0; row < all.length; row++) {
        if (Number.isNaN(column[row])) continue;
        into[groups[row]!]! += column[row]! * weights[row]!;
        counts[groups[row]!]! += weights[row]!;
      }
      for (let group = 0; group < into.length; group++)
        into[group] = name === 'rows' ? counts[group]! : into[group]! / counts[group]!;
    }
  }
  return result;
}

/** Rounds the means, in place, to the five or more significant digits that are worth their bytes. */
export function roundMeans(rollup: Batch): Batch {
  for (const [name, column] of Object.entries(rollup.columns)) {
    if (!column || isText(column) || !isMeasure(name)) continue;
    const smallest = column.reduce(
      (least, value) => (value !== 0 && Math.abs(value) < least ? Math.abs(value) : least),
      Infinity,
    );
    const digits = 4 - Math.floor(Math.log10(smallest));
    if (!(Math.abs(digits) <= 9)) continue;
    const unit = 10 ** Math.abs(digits);
    for (let i = 0; i < column.length; i++) {
      column[i] = digits < 0 ? Math.round(column[i]! / unit) * unit : Math.round(column[i]! * unit) / unit;
    }
  }
  return rollup;
}
