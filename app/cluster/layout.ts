import { crc32 } from 'node:zlib';
import { concatBatches, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import { splitBy } from '../../knowledge/history/arrange.js';
import type { LogEntry, Router } from '../../knowledge/log/stream-log.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { isSiteStream, storedStreams } from '../../knowledge/model/streams.js';
import type { Site } from '../../knowledge/site/schema.js';
import { siteStreams } from '../streams/site-streams.js';

/** For each service, the first name among those that `depends_on` ties it to, either way. */
function groupsOf(site: Site): Map<string, string> {
  const ties = new Map([...site.services.values()].map(({ name, depends_on }) => [name, [...depends_on]]));
  for (const { name, depends_on } of site.services.values())
    for (const other of depends_on) ties.get(other)?.push(name);
  const groups = new Map<string, string>();
  for (const first of [...ties.keys()].sort()) {
    if (groups.has(first)) continue;
    const members = new Set([first]);
    for (const name of members) for (const other of ties.get(name) ?? []) members.add(other);
    for (const name of members) groups.set(name, first);
  }
  return groups;
}

/** Rendezvous hashing: a new partition takes its share from each of the others, and nothing else moves. */
function partitionOfGroup(group: string, count: number): number {
  const scores = Array.from({ length: count }, (_, partition) => hashId(group, partition));
  return scores.indexOf(scores.reduce((best, score) => (score > best ? score : best)));
}

/** Which partition analyses what. It follows from the site alone, so every node works out the same one. */
export class Layout {
  private readonly services: ReadonlyMap<string, number>;

  /** `states` gives the services of pools' members, and may change. */
  constructor(
    private readonly site: Site,
    readonly count: number,
    private readonly states: ReadonlyMap<string, Pick<ServerState, 'service'>> = new Map(),
  ) {
    this.services = new Map(Array.from(groupsOf(site), ([name, group]) => [name, partitionOfGroup(group, count)]));
  }

  ofService(name: string): number {
    return this.services.get(name) ?? crc32(name) % this.count;
  }

  /** A message's source is taken for a server's name too. */
  ofServer(name: string): number {
    const server = this.site.servers.get(name) ?? this.states.get(name);
    return server ? this.ofService(server.service) : crc32(name) % this.count;
  }

  /** Those of the services, servers or states that are a partition's. */
  share<Item extends { readonly name: string; readonly service?: string }>(
    partition: number,
    items: ReadonlyMap<string, Item>,
  ): ReadonlyMap<string, Item> {
    if (this.count === 1) return items;
    return new Map([...items].filter(([name, { service = name }]) => this.ofService(service) === partition));
  }

  split(stream: string, batch: Batch): Map<number, Batch> {
    if (this.count === 1) return new Map([[0, batch]]);
    const own = isSiteStream(stream) ? siteStreams(this.site.source).own.get(stream)?.key : undefined;
    const key = isSiteStream(stream) ? own?.stored : (storedStreams[stream]?.key ?? 'server');
    const column = key === undefined ? undefined : batch.columns[key];
    if (!column) return new Map([[0, batch]]);
    const { dictionary, codes } = column as TextColumn;
    const isService = (own?.name.toLowerCase() ?? key) === 'service';
    const partitions = dictionary.map((name) => (isService ? this.ofService(name) : this.ofServer(name)));
    return splitBy(batch, (row) => partitions[codes[row]!] ?? 0);
  }

  /** Rows go to their own partitions, and any other entry to all. */
  readonly route: Router = (entry: LogEntry) => {
    const length = (entry.kind === 'site' && entry.partitions) || this.count;
    if (length === 1 || !('batch' in entry))
      return Array.from({ length }, (_, partition) => [partition, entry] as const);
    // Joining drops the strings that a part does not use.
    return Array.from(
      this.split(entry.stream, entry.batch),
      ([partition, part]) => [partition, { ...entry, batch: concatBatches([part]) }] as const,
    );
  };
}
