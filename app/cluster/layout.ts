import { crc32 } from 'node:zlib';
import { concatBatches, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import { splitBy } from '../../knowledge/history/arrange.js';
import type { LogEntry, Router } from '../../knowledge/log/stream-log.js';
import type { Finding } from '../../knowledge/model/finding.js';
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

/** Jump consistent hashing: a new partition takes its share from each of the others, and nothing else moves. */
function partitionOf(name: string, count: number): number {
  let partition = 0;
  for (
    let random = crc32(name), next = 0;
    next < count;
    next = Math.floor(((partition + 1) * 2 ** 32) / (random + 1))
  ) {
    partition = next;
    random = (Math.imul(random, 1_664_525) + 1_013_904_223) >>> 0;
  }
  return partition;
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
    this.services = new Map(Array.from(groupsOf(site), ([name, group]) => [name, partitionOf(group, count)]));
  }

  ofService(name: string): number {
    return this.services.get(name) ?? partitionOf(name, this.count);
  }

  /** A message's source is taken for a server's name too. */
  ofServer(name: string): number {
    const server = this.site.servers.get(name) ?? this.states.get(name);
    return server ? this.ofService(server.service) : partitionOf(name, this.count);
  }

  /** Undefined if what the finding is about does not tell. */
  ofFinding({ kind, service, server, source = server }: Finding): number | undefined {
    // A site's own streams may be divided by another column, or not at all.
    if (kind === 'query' && siteStreams(this.site.source).own.size > 0) return undefined;
    if (service !== undefined) return this.ofService(service);
    return source === undefined ? undefined : this.ofServer(source);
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
