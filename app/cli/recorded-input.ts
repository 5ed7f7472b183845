import { existsSync } from 'node:fs';
import { filterRows, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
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
import { printable } from './output.js';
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

/**
 * The store where there is one, since it has messages and deploys too; or else each service's Prometheus.
 * Both know which service a server was in, and that is put in `members`.
 */
async function* fromHistory(
  site: WholeSite,
  { from, to = Date.now(), data, service }: RecordedOptions,
  members: Map<string, string>,
): Rows {
  const span = { from: from!, to };
  if (span.from >= to) throw new UserError('--from must be before --to.');
  const { storeIn } = await import('../../knowledge/store/database.js');
  const { sharedStoreFrom } = await import('./store-options.js');
  const measured = chosenServices(site, service).filter((name) => mappingOf(site.services.get(name)!)?.prometheus);
  if (measured.length > 0 && !sharedStoreFrom(process.env) && !existsSync(storeIn(data).file)) {
    const { readPrometheus } = await import('../../monitor/prometheus/read.js');
    for (const name of measured) {
      for await (const rows of readPrometheus(site, name, span)) {
        for (const server of (rows.batch.columns.server as TextColumn).dictionary) members.set(server, name);
        yield rows;
      }
    }
    return;
  }
  const { readServerHistory } = await import('../../knowledge/store/servers.js');
  const { db, history, close } = await (await import('./stored-history.js')).openStoredHistory(data);
  try {
    for (const entry of await readServerHistory(db, span)) members.set(entry.server, entry.service);
    for (const stream of streams) for await (const batch of history.read({ stream, ...span })) yield { stream, batch };
  } finally {
    await close();
  }
}

/** A listed server's service; for any other, the pool that it was seen in, the one whose name it carries, or the only one. */
function serviceFinder(
  site: WholeSite,
  members: ReadonlyMap<string, string>,
  chosen: string | undefined,
): (server: string) => string | undefined {
  const isPool = (name: string): boolean => Boolean(site.services.get(name)?.pool);
  const pools = [...site.services.keys()].filter(isPool).sort((a, b) => b.length - a.length);
  const [only, another] = chosenServices(site, chosen).filter(isPool);
  return (server) => {
    const listed = site.servers.get(server)?.service;
    if (listed !== undefined) return listed;
    if (members.has(server)) return pools.find((pool) => pool === members.get(server));
    return pools.find((pool) => server.includes(pool)) ?? (another === undefined ? only : undefined);
  };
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
  const members = new Map<string, string>();
  for await (const { stream, batch } of hasFiles ? fromFiles(options) : fromHistory(site, options, members))
    recording.add(stream, directory.withOwnNames(batch));
  recording.finish();
  if (recording.rows === 0) {
    const period = options.from === undefined && options.to === undefined ? '' : ' in that period';
    throw new UserError(`There are no rows${period}, so there is nothing to work on.`, 'missing');
  }

  // Files can be taken to hold only the service that was asked for, but a store holds every one.
  const serviceOf = serviceFinder(site, members, hasFiles ? options.service : undefined);
  const services = new Map<string, string>();
  const unknown: string[] = [];
  for (const server of recording.servers.keys()) {
    const service = serviceOf(server);
    if (service === undefined) unknown.push(server);
    else services.set(server, service);
  }
  if (unknown.length === 0) return { recording, services };
  const strangers = `${formatCount(unknown.length, 'server')} that the site does not list: ${printable(formatNames(unknown))}`;
  if (services.size === 0) throw new UserError(`All the samples are of ${strangers}; add them under "servers".`);
  console.error(`Left out the samples of ${strangers}.`);
  return { recording, services };
}
