import { batchFromRows, type Batch } from '../../analyze/cql/batch.js';
import { serviceStream } from '../../knowledge/model/streams.js';

const sum = (values?: Float64Array): number => (values?.length ? values.reduce((a, b) => a + b) : NaN);
const mean = (values?: Float64Array): number => sum(values) / (values?.length ?? NaN);

/** Rows of the stream `services`, from one service's samples in time order. Forecasts learn from them. */
export function serviceTotals(service: string, samples: Batch): Batch {
  const { time, transactions, cpu, memory, users } = samples.columns as Partial<Record<string, Float64Array>>;
  const rows = [];
  for (let start = 0, end = 0; start < samples.length; start = end) {
    while (end < samples.length && time![end] === time![start]) end++;
    const known = (column?: Float64Array): Float64Array | undefined =>
      column?.subarray(start, end).filter((value) => !Number.isNaN(value));
    const totals = {
      transactions: sum(known(transactions)),
      users: sum(known(users)),
      cpu: mean(known(cpu)),
      memory: mean(known(memory)),
    };
    rows.push({ time: time![start], service, reporting: end - start, ...totals });
  }
  return batchFromRows(serviceStream.columns, rows);
}
