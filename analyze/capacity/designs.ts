import type { Hardware } from '../../knowledge/site/schema.js';
import type { Row } from '../cql/batch.js';
import type { AnalyzeService } from '../site.js';

export type Costed = 'cpu' | 'memory';

/** The use of a resource at a load is `idle + cost × load`. */
export interface Line {
  readonly idle: number;
  readonly cost: number;
}

export const useAt = ({ idle, cost }: Line, load: number): number => idle + cost * load;

type Designed = Pick<AnalyzeService, 'design'>;
type Machine = Partial<Pick<Hardware, 'memory' | 'transactions'>>;

export function classCosts({ design }: Designed, resource: Costed): Readonly<Record<string, number>> | undefined {
  const cost = design[resource]?.per_transaction;
  return typeof cost === 'object' ? cost : undefined;
}

const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The designed cost of a transaction; where classes have their own, their plain mean is the unit they are weighed in. */
export function designCost(service: Designed, resource: Costed, machine: Machine = {}): number | undefined {
  const given = service.design[resource]?.per_transaction;
  const cost = typeof given === 'object' ? meanOf(Object.values(given)) : (given ?? 0);
  // A server that carries twice as much spends half as much of its CPU on each.
  const size = resource === 'cpu' ? machine.transactions! / service.design.transactions_per_server! || 1 : 1;
  return cost > 0 ? cost / size : undefined;
}

export const memoryLimit = ({ design }: Designed, machine: Machine): number | undefined =>
  design.memory?.limit ?? machine.memory;

/** A row of the `designs` table. */
export function designRow(service: AnalyzeService, server: string, machine: Machine, started = 0, deployed = 0): Row {
  const { design, detection } = service;
  return {
    server,
    service: service.name,
    cpu_idle: design.cpu?.idle,
    cpu_design: designCost(service, 'cpu', machine),
    cpu_by_class: classCosts(service, 'cpu') !== undefined,
    memory_idle: design.memory?.idle,
    memory_design: designCost(service, 'memory'),
    memory_by_class: classCosts(service, 'memory') !== undefined,
    memory_limit: memoryLimit(service, machine),
    heap: Number(design.memory?.model === 'heap'),
    tolerance: detection.tolerance,
    width: detection.window,
    alpha: detection.direction === 'both' ? detection.alpha / 2 : detection.alpha,
    warmup: service.warmup,
    started,
    deployed,
  };
}
