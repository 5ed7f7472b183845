export interface NodeView {
  readonly name: string;
  /** Of `api`, `analyzer` and `worker`. */
  readonly roles: readonly string[];
  /** The listed server that it runs on, which is never powered off. */
  readonly host: string | null;
  /** `lost` has not reported for a few seconds. A node that was stopped is not listed. */
  readonly state: 'ready' | 'not-ready' | 'lost';
  readonly faults: readonly string[];
  readonly started: string;
  readonly seen: string;
  /** The site's revision in force on it. */
  readonly revision: string;
  /** The revision in its own folder, which may be another. */
  readonly folder_revision: string;
  readonly partitions: readonly number[];
}

export interface PartitionView {
  readonly partition: number;
  /** Null while no living node has it. */
  readonly node: string | null;
  /** How many times it has been placed. */
  readonly epoch: number;
  readonly since: string | null;
  readonly services: readonly string[];
  readonly servers: number;
  readonly analysed_through: string | null;
  readonly lag_seconds: number | null;
}

/** `GET /api/v1/cluster`. A single machine is one node with one partition. */
export interface ClusterView {
  readonly store: 'sqlite' | 'postgresql';
  readonly log: 'store' | 'nats';
  readonly revision: string;
  readonly nodes: readonly NodeView[];
  readonly partitions: readonly PartitionView[];
}
