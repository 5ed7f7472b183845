import { isText, type Batch } from '../cql/batch.js';

/** Nothing that a server measures is this large, and sums of squares of it still fit in a double. */
const LARGEST = 1e18;

/** The batch with each measure that is infinite or below zero made NULL. */
export function withoutImpossible(batch: Batch): Batch {
  let { columns } = batch;
  for (const [name, column] of Object.entries(batch.columns)) {
    if (name === 'time' || column === undefined || isText(column)) continue;
    let kept: Float64Array | undefined;
    for (let i = 0; i < batch.length; i++)
      if (column[i]! < 0 || column[i]! > LARGEST) (kept ??= column.slice())[i] = NaN;
    if (kept) columns = { ...columns, [name]: kept };
  }
  return { length: batch.length, columns };
}
