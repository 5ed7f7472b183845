import { designCost, useAt, type Costed } from './designs.js';
import { compare } from './diagnosis/cost-checks.js';
import type { Circumstances, Examined } from './diagnosis/verdict.js';
import type { LatestRow } from './results.js';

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

function costStatus(resource: Costed, examined: Examined, circumstances: Circumstances): CostStatus {
  const { service, mix } = circumstances;
  if (resource === 'memory' && service.design.memory?.model === 'heap') {
    return { mean: null, variance: null, low: null, high: null, design: null, learned: false };
  }
  const { moving, health, server } = examined;
  const mean = moving?.[resource].mean ?? null;
  const margin = moving?.[resource].margin ?? null;
  const designed = designCost(service, resource, server.hardware);
  const load = health?.[resource].load;
  const memory =
    typeof health?.memory.cost === 'number' ? { idle: health.memory.idle!, cost: health.memory.cost } : undefined;
  const line = resource === 'cpu' ? compare('cpu', examined, circumstances)?.reference : memory;
  // The moving average takes off only an idle cost that the design states, so the learned figure does the same.
  const usual = line && load ? (useAt(line, load) - (service.design[resource]?.idle ?? 0)) / load : null;
  const design = designed ?? usual;
  return {
    mean,
    variance: moving?.[resource].variance ?? null,
    low: margin === null ? null : mean! - margin,
    high: margin === null ? null : mean! + margin,
    design: design === null ? null : design * mix[resource],
    learned: designed === undefined && usual !== null,
  };
}

export function statusOf(
  latest: LatestRow,
  examined: Examined,
  circumstances: Circumstances,
  refused: number,
): ServerStatus {
  return {
    ...latest,
    service: circumstances.service.name,
    cpuCost: costStatus('cpu', examined, circumstances),
    memoryCost: costStatus('memory', examined, circumstances),
    refused,
  };
}
