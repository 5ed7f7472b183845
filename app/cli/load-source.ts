import { filterRows, type Batch } from '../../analyze/cql/batch.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { demandColumns } from '../../monitor/files/read.js';
import { mappingOf } from '../../monitor/site.js';
import { checkSpan } from '../../plan/energy/span.js';
import { cpuLineOf, loadRowsOf, storedLoad, type LoadSource } from '../../scenarios/backtest/load-source.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { readFileBatches } from './files.js';
import type { LoadOptions } from './load-options.js';

/** Prometheus gives the value at each step and not its peak, so a longer step would miss peaks. */
const LONGEST_PROMETHEUS_STEP_MS = 300_000;

const fileLoad = (file: string, { column, from = -Infinity, to = Infinity }: LoadOptions): LoadSource => ({
  name: file,
  async read() {
    const batches: Batch[] = [];
    for await (const batch of readFileBatches(file, demandColumns, { mappings: column })) {
      const times = timesOf(batch);
      batches.push(filterRows(batch, (row) => from <= times[row]! && times[row]! < to));
    }
    return loadRowsOf(batches);
  },
});

const prometheusLoad = (site: WholeSite, from: number, to: number): LoadSource => ({
  name: 'Prometheus, which a service names under metrics.prometheus',
  async read(service, stepMs) {
    if (!mappingOf(service)?.prometheus) return loadRowsOf([]);
    const { readPrometheus } = await import('../../monitor/prometheus/read.js');
    const { serviceTotals } = await import('../../monitor/prometheus/totals.js');
    const step = Math.min(stepMs, LONGEST_PROMETHEUS_STEP_MS);
    const totals: Batch[] = [];
    for await (const { stream, batch } of readPrometheus(site, service.name, { from, to, step })) {
      if (stream === 'samples') totals.push(serviceTotals(service.name, batch));
    }
    return { ...loadRowsOf(totals), cpu: cpuLineOf(totals) };
  },
});

export async function withLoadSource<T>(
  site: WholeSite,
  options: LoadOptions,
  defaultDays: number,
  use: (source: LoadSource) => Promise<T>,
): Promise<T> {
  if (options.demand !== undefined) return use(fileLoad(options.demand, options));
  const { to = Date.now(), from = to - defaultDays * DAY_MS } = options;
  checkSpan(from, to);
  if (options.prometheus) return use(prometheusLoad(site, from, to));
  const { openStoredHistory } = await import('./stored-history.js');
  const { history, close } = await openStoredHistory(options.data);
  return use(storedLoad(history, from, to)).finally(close);
}
