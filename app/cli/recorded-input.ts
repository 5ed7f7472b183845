import { existsSync } from 'node:fs';
import { filterRows, type Batch } from '../../analyze/cql/batch.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import { formatCount, formatNames } from '../../knowledge/model/format.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { streamColumns } from '../../monitor/files/read.js';
import { ServerDirectory } from '../../monitor/metrics/directory.js';
import { mappingOf } from '../../monitor/site.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { readFileBatches } from './files.js';
import type { RecordedOptions } from './recorded-options.js';
import { Recording } from './recording.js';

type Rows = AsyncGenerator<{ stream: InputStream; batch: Batch }>;

const streams = Object.keys(inputStreams) as InputStream[];

export const hasRecordedInput = (options: RecordedOptions): boolean =>
  options.from !== undefined || streams.some((stream) => options[stream] !== undefined);

export function chosenServices(site: WholeSite, name: string | undefined): string[] {
  const names = [...site.services.keys()];
  if (name === undefined || names.includes(name)) return name === undefined ? names : [name];
  throw new UserError(`There is no service "${name}"; ${suggest(name, names)}`, 'missing');
}

async function* fromFiles(options: RecordedOptions): Rows {
  const given = streams.filter((stream) => options[stream]);
  const has = (stream: InputStream, mapping: string): boolean =>
    /^[^:=]*/.exec(mapping)![0] in inputStreams[stream].columns;
  const { from = -Infinity, to = Infinity } = options;
  for (const stream of given) {
    // A mapping that fits no file goes to all, and the reader says what is wrong with it.
    const mappings = options.column?.filter(
      (mapping) => has(stream, mapping) || !given.some((other) => has(other, mapping)),
    );
    for (const file of options[stream]!) {
      for await (const batch of readFileBatches(file, streamColumns(stream), { mappings })) {
        const times = timesOf(batch);
        yield { stream, batch: filterRows(batch, (row) => times[row]! >= from && times[row]! < to) };
      }
    }
  }
}

/** The store where there is one, since it has messages and deploys too; or else each service's Prometheus. */
async function* fromHistory(site: WholeSite, { from, to = Date.now(), data, service }: RecordedOptions): Rows {
  const span = { from: from!, to };
  if (span.from >= to) throw new UserError('--from must be before --to.');
  const { storeIn } = await import('../../knowledge/store/database.js');
  const { sharedStoreFrom } = await import('./store-options.js');
  const measured = chosenServices(site, service).filter((name) => mappingOf(site.services.get(name)!)?.prometheus);
  if (measured.length > 0 && !sharedStoreFrom(process.env) && !existsSync(storeIn(data).file)) {
    const { readPrometheus } = await import('../../monitor/prometheus/read.js');
    for (const name of measured) yield* readPrometheus(site, name, span);
    return;
  }
  const { history, close } = await (await import('./stored-history.js')).openStoredHistory(data);
  try {
    for (const stream of streams) for await (const batch of history.read({ stream, ...span })) yield { stream, batch };
  } finally {
    await close();
  }
}

/** A listed server's service; for any other, the pool whose name it carries, or the only pool. */
function serviceOf(site: WholeSite, pools: readonly string[], server: string): string | undefined {
  const listed = site.servers.get(server)?.service;
  return listed ?? pools.find((pool) => server.includes(pool)) ?? (pools.length === 1 ? pools[0] : undefined);
}

export interface Recorded {
  readonly recording: Recording;
  /** The service of each server that has samples. */
  readonly services: ReadonlyMap<string, string>;
}

/** Reads all that the options name. The caller closes the recording. */
export async function readRecorded(site: WholeSite, options: RecordedOptions): Promise<Recorded> {
  const recording = new Recording();
  const directory = new ServerDirectory(site);
  const hasFiles = streams.some((stream) => options[stream]);
  for await (const { stream, batch } of hasFiles ? fromFiles(options) : fromHistory(site, options))
    recording.add(stream, directory.withOwnNames(batch));
  recording.finish();
  if (recording.rows === 0) {
    const period = options.from === undefined && options.to === undefined ? '' : ' in that period';
    throw new UserError(`There are no rows${period}, so there is nothing to work on.`, 'missing');
  }

  const pools = chosenServices(site, options.service).filter((name) => site.services.get(name)!.pool);
  pools.sort((a, b) => b.length - a.length);
  const services = new Map<string, string>();
  const unknown: string[] = [];
  for (const server of recording.servers.keys()) {
    const service = serviceOf(site, pools, server);
    if (service === undefined) unknown.push(server);
    else services.set(server, service);
  }
  if (unknown.length === 0) return { recording, services };
  const strangers = `${formatCount(unknown.length, 'server')} that the site does not list: ${formatNames(unknown)}`;
  if (services.size === 0) throw new UserError(`All the samples are of ${strangers}; add them under "servers".`);
  console.error(`Left out the samples of ${strangers}.`);
  return { recording, services };
}
