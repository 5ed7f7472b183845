import type { ByServer } from '../../analyze/capacity/results.js';
import type { ServerStatus } from '../../analyze/capacity/status.js';
import type { Database } from '../../knowledge/store/database.js';
import { readSnapshots } from '../../knowledge/store/snapshots.js';
import { SERVER_STATUS } from './health.js';

/** Ten thousand objects take a tenth of a second to store or to read; their numbers in one array take none. */
interface PackedStatuses {
  readonly servers: readonly string[];
  readonly figures: Float64Array;
}

const WIDTH = 10;

export function packStatuses(statuses: readonly ServerStatus[]): PackedStatuses {
  const figures = new Float64Array(WIDTH * statuses.length);
  let at = 0;
  const put = (figure: number | null): void => void (figures[at++] = figure ?? NaN);
  for (const { time, transactions, cpu, memory, cpuCost, memoryCost } of statuses) {
    [time, transactions, cpu, memory].forEach(put);
    for (const { mean, design, learned } of [cpuCost, memoryCost]) [mean, design, Number(learned)].forEach(put);
  }
  return { servers: statuses.map(({ server }) => server), figures };
}

function unpackStatus({ servers, figures }: PackedStatuses, index: number): ServerStatus {
  let at = WIDTH * index;
  const take = (): number | null => (Number.isNaN(figures[at++]) ? null : figures[at - 1]!);
  const takeCost = () => ({ mean: take(), design: take(), learned: take() === 1 });
  return {
    server: servers[index]!,
    time: take()!,
    transactions: take(),
    cpu: take(),
    memory: take(),
    cpuCost: takeCost(),
    memoryCost: takeCost(),
  };
}

/** Every partition's. A server that has moved to another has the newer of its two. */
export async function readServerStatuses(db: Database): Promise<ByServer<ServerStatus>> {
  const partitions = (await readSnapshots<PackedStatuses>(db, SERVER_STATUS))
    .sort((a, b) => b.time - a.time)
    .map(({ value }) => ({ packed: value, rows: new Map(value.servers.map((server, row) => [server, row])) }));
  return {
    get(server) {
      const holder = partitions.find(({ rows }) => rows.has(server));
      return holder && unpackStatus(holder.packed, holder.rows.get(server)!);
    },
  };
}
