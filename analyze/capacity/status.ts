/** One resource of one server, over the service's moving window. Costs are per transaction, less the idle cost. */
export interface CostStatus {
  readonly mean: number | null;
  readonly variance: number | null;
  /** The confidence interval of the mean. */
  readonly low: number | null;
  readonly high: number | null;
  /** The design's cost, or the learned one. */
  readonly design: number | null;
  readonly learned: boolean;
}

/** A server's latest figures. Null is unknown. */
export interface ServerStatus {
  readonly server: string;
  readonly service: string;
  /** Of the latest sample. */
  readonly time: number;
  readonly transactions: number | null;
  readonly cpu: number | null;
  readonly memory: number | null;
  readonly latency: number | null;
  readonly users: number | null;
  readonly cpuCost: CostStatus;
  readonly memoryCost: CostStatus;
  /** Values that were not finite, or were below zero, and so were left out. */
  readonly refused: number;
}
