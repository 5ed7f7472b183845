import { designCost, useAt, type Costed } from './designs.js';
import { compare } from './diagnosis/cost-checks.js';
import type { Circumstances, Examined } from './diagnosis/verdict.js';
import type { LatestRow } from './results.js';

/** One resource of one server. Costs are per transaction, less the idle cost. */
export interface CostStatus {
  /** Over the service's moving window. */
  readonly mean: number | null;
  /** The design's cost, or the learned one. */
  readonly design: number | null;
  readonly learned: boolean;
}

/** A server's latest figures. Null is unknown. */
export interface ServerStatus {
  readonly server: string;
  /** Of the latest sample. */
  readonly time: number;
  readonly transactions: number | null;
  readonly cpu: number | null;
  readonly memory: number | null;
  readonly cpuCost: CostStatus;
  readonly memoryCost: CostStatus;
}

function learnedCost(resource: Costed, examined: Examined, circumstances: Circumstances): number | null {
  const { health } = examined;
  const load = health?.[resource].load;
  const memory =
    typeof health?.memory.cost === 'number' ? { idle: health.memory.idle!, cost: health.memory.cost } : undefined;
  const line = resource === 'cpu' ? compare('cpu', examined, circumstances)?.reference : memory;
  // The moving average takes off only an idle cost that the design states, so the learned figure does the same.
  return line && load ? (useAt(line, load) - (circumstances.service.design[resource]?.idle ?? 0)) / load : null;
}

function costStatus(resource: Costed, examined: Examined, circumstances: Circumstances): CostStatus {
  const { service, mix } = circumstances;
  if (resource === 'memory' && service.design.memory?.model === 'heap')
    return { mean: null, design: null, learned: false };
  const designed = designCost(service, resource, examined.server.hardware);
  const design = designed ?? learnedCost(resource, examined, circumstances);
  return {
    mean: examined.moving?.[resource].mean ?? null,
    design: design === null ? null : design * mix[resource],
    learned: designed === undefined && design !== null,
  };
}

export const statusOf = (
  { time, transactions, cpu, memory }: LatestRow,
  examined: Examined,
  circumstances: Circumstances,
): ServerStatus => ({
  server: examined.server.name,
  time,
  transactions,
  cpu,
  memory,
  cpuCost: costStatus('cpu', examined, circumstances),
  memoryCost: costStatus('memory', examined, circumstances),
});
