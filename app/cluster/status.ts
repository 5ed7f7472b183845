import { formatTime } from '../../knowledge/model/format.js';
import type { Database, StoreLocation } from '../../knowledge/store/database.js';
import type { StoredNode } from '../../knowledge/store/nodes.js';
import { readPartitions } from '../../knowledge/store/partitions.js';
import { readSnapshots } from '../../knowledge/store/snapshots.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { ANALYSIS_HEALTH, type AnalysisHealth } from '../analysis/health.js';
import type { ClusterView, PartitionView } from '../api/cluster-view.js';
import type { Layout } from './layout.js';

/** The receive time up to which each partition's results are stored. */
export async function readProgress(db: Database): Promise<Map<number, number>> {
  const snapshots = await readSnapshots<AnalysisHealth>(db, ANALYSIS_HEALTH);
  return new Map(snapshots.map(({ name, value }) => [Number(name.split('/')[1]), value.received]));
}

export async function readCluster(
  db: Database,
  store: StoreLocation,
  { site, layout }: { readonly site: WholeSite; readonly layout: Layout },
  nodes: readonly StoredNode[],
): Promise<ClusterView> {
  const [rows, progress] = await Promise.all([readPartitions(db), readProgress(db)]);
  const partitions = rows.map(({ partition, epoch, node, since }): PartitionView => {
    const isHeld = nodes.some(({ name, isLost }) => name === node && !isLost);
    const received = progress.get(partition);
    return {
      partition,
      node: isHeld ? node : null,
      epoch,
      since: isHeld ? formatTime(since!) : null,
      services: [...layout.share(partition, site.services).keys()],
      servers: layout.share(partition, site.servers).size,
      analysed_through: received ? formatTime(received) : null,
      lag_seconds: received ? Math.max(0, Math.round((Date.now() - received) / 100) / 10) : null,
    };
  });
  return {
    store: 'file' in store ? 'sqlite' : 'postgresql',
    log: 'url' in store && store.nats ? 'nats' : 'store',
    revision: site.source.revision,
    nodes: nodes.map(({ name, roles, host = null, faults, started, seen, isLost, revision, folderRevision }) => ({
      name,
      roles,
      host,
      state: isLost ? 'lost' : faults.length > 0 ? 'not-ready' : 'ready',
      faults,
      started: formatTime(started),
      seen: formatTime(seen),
      revision,
      folder_revision: folderRevision,
      partitions: partitions.filter(({ node }) => node === name).map(({ partition }) => partition),
    })),
    partitions,
  };
}
