import type { Line } from '../../analyze/capacity/designs.js';
import { fitLine } from '../../analyze/capacity/fit.js';
import { ceilingsOf, designLines } from '../../analyze/capacity/sizing.js';
import { concatBatches, type Batch } from '../../analyze/cql/batch.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import type { History } from '../../knowledge/history/history.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { demandByMinute, type LoadRows } from './demand.js';
import { serviceOf, Trial, type WhatIf, type WholeService } from './trial.js';

export interface RecordedLoad extends LoadRows {
  /** What one server could last be measured to carry. */
  readonly capacityPerServer?: number;
  /** A server's CPU against its load, where the source has both and nothing has been measured. */
  readonly cpu?: Line;
}

/** Where recorded load comes from: a file, the store or Prometheus. */
export interface LoadSource {
  /** For messages. */
  readonly name: string;
  /** The peak of each `stepMs` is enough, though rows may be finer. */
  read(service: WholeService, stepMs: number): Promise<RecordedLoad>;
}

const numbersOf = (batch: Batch, column: string): Float64Array =>
  (batch.columns[column] as Float64Array | undefined) ?? new Float64Array(batch.length).fill(NaN);

export function loadRowsOf(batches: readonly Batch[], column = 'transactions'): LoadRows {
  const all = concatBatches(batches);
  return { times: all.length > 0 ? timesOf(all) : [], loads: numbersOf(all, column) };
}

const MOST_POINTS = 2000;

/** From rows of a service's totals. Undefined unless CPU clearly follows the load. */
export function cpuLineOf(totals: readonly Batch[]): Line | undefined {
  const all = concatBatches(totals);
  const [times, loads, servers, cpu] = ['time', 'transactions', 'reporting', 'cpu'].map((name) => numbersOf(all, name));
  const points = Array.from(times!, (time, row) => ({
    time,
    server: 0,
    load: loads![row]! / servers![row]!,
    use: cpu![row]!,
  }));
  const known = points.filter(({ load, use }) => Number.isFinite(load + use));
  const stride = Math.ceil(known.length / MOST_POINTS);
  const fit = fitLine(known.filter((_, index) => index % stride === 0));
  return fit && fit.cost.low > 0 ? { idle: Math.max(0, fit.idle.value), cost: fit.cost.value } : undefined;
}

/** The last row in which a server's capacity was measured. With no load, a row only repeats the design. */
function lastMeasured(batch: Batch): { time: number; capacityPerServer: number } | undefined {
  const [capacity, serving, loads] = ['capacity', 'serving', 'transactions'].map((name) => numbersOf(batch, name));
  const row = capacity!.findLastIndex((total, row) => total > 0 && serving![row]! > 0 && loads![row]! >= 0);
  return row < 0 ? undefined : { time: timesOf(batch)[row]!, capacityPerServer: capacity![row]! / serving![row]! };
}

export const storedLoad = (history: History, from: number, to: number): LoadSource => ({
  name: 'the stored history',
  async read({ name }, stepMs) {
    const query = { stream: 'services', keys: [name] };
    const batches: Batch[] = [];
    let last: ReturnType<typeof lastMeasured>;
    for await (const batch of history.read({ ...query, from, to, stepMs })) {
      last = lastMeasured(batch) ?? last;
      batches.push({
        length: batch.length,
        columns: { time: batch.columns.time, peak: batch.columns.transactions_max },
      });
    }
    // A step's mean takes in its rows that had no load, so the rows themselves decide while they are kept.
    if (last) last = lastMeasured(await history.readAll({ ...query, from: last.time, to: last.time + stepMs })) ?? last;
    return { ...loadRowsOf(batches, 'peak'), capacityPerServer: last?.capacityPerServer };
  },
});

/** What a standard server carries: as measured, or else as designed, or else as its CPU suggests. */
export function capacityPerServerOf(site: WholeSite, service: WholeService, load: RecordedLoad): number | undefined {
  const servers = new Fleet(site).serversOf(service.name);
  // History has the mean of the servers that served, which is a standard server's only where all are standard.
  const measured = servers.every(({ size }) => size === 1) ? load : undefined;
  const lines = designLines(service);
  lines.cpu ??= measured?.cpu;
  const [lowest] = ceilingsOf(service, service.pool?.server ?? servers[0]?.hardware ?? {}, lines);
  return measured?.capacityPerServer ?? service.design.transactions_per_server ?? (lowest?.transactions || undefined);
}

export async function trialOn(site: WholeSite, name: string, source: LoadSource, whatIf: WhatIf): Promise<Trial> {
  const service = serviceOf(site, name);
  const load = await source.read(service, MINUTE_MS);
  const demand = demandByMinute(load, source.name);
  const capacityPerServer = whatIf.capacity ?? capacityPerServerOf(site, service, load);
  if (capacityPerServer === undefined) {
    throw new UserError(
      `What one server of ${name} can carry is not known; give transactions_per_server in its design, or --capacity for this run.`,
    );
  }
  return new Trial(site, name, demand, capacityPerServer, whatIf);
}
