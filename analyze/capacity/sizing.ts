import type { FleetServer } from '../../knowledge/cms/fleet.js';
import { serversWanted } from '../../knowledge/cms/reserve.js';
import type { Resource } from '../../knowledge/model/finding.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Hardware } from '../../knowledge/site/schema.js';
import type { AnalyzeService } from '../site.js';
import { classCosts, designCost, memoryLimit, type Costed, type Line } from './designs.js';
import type { Sizing } from './settings.js';

/** The share of a server's CPU or memory that may be used, where nothing says otherwise. */
export const UTILIZATION = 0.85;

type Lines = Partial<Record<Costed, Line>>;

/** The most transactions that one resource of a server can carry. */
export interface Ceiling {
  readonly resource: Resource;
  readonly transactions: number;
}

export const carried = ({ idle, cost }: Line, usable: number): number => Math.max(0, (usable - idle) / cost);

export function designLine(service: AnalyzeService, resource: Costed): Line | undefined {
  const cost = designCost(service, resource);
  return cost === undefined ? undefined : { idle: service.design[resource]?.idle ?? 0, cost };
}

/** Costs by class say nothing without a mix, so they are left out. */
export function designLines(service: AnalyzeService): Lines {
  const lineOf = (resource: Costed): Line | undefined =>
    classCosts(service, resource) ? undefined : designLine(service, resource);
  return { cpu: lineOf('cpu'), memory: lineOf('memory') };
}

/** Every limit on what one standard server carries, the lowest first. */
export function ceilingsOf(
  service: AnalyzeService,
  hardware: Partial<Hardware>,
  { cpu, memory }: Lines,
  sizing: Sizing = {},
): Ceiling[] {
  const { utilization, cpu_rating: rating = 1 } = sizing;
  const share = utilization ?? UTILIZATION;
  const limit = memoryLimit(service, hardware);
  const stated = service.design.transactions_per_server;
  const ceilings: Ceiling[] = [];
  if (cpu && cpu.cost > 0) ceilings.push({ resource: 'cpu', transactions: carried(cpu, 100 * share * rating) });
  if (memory && memory.cost > 0 && limit !== undefined)
    ceilings.push({ resource: 'memory', transactions: carried(memory, limit * share) });
  // The stated figure is the most there is, so a limit on utilisation applies to it only where no cost is known.
  if (stated !== undefined)
    ceilings.push({
      resource: 'transactions',
      transactions: stated * rating * (ceilings.length > 0 ? 1 : (utilization ?? 1)),
    });
  return ceilings.sort((a, b) => a.transactions - b.transactions);
}

const firstResource = (ceilings: readonly Ceiling[]): Ceiling | undefined =>
  ceilings.find(({ resource }) => resource !== 'transactions') ?? ceilings[0];

/** The resource that runs out first by the design, and the load at which it does. */
export const bottleneckOf = (service: AnalyzeService, hardware: Partial<Hardware> = {}): Ceiling | undefined =>
  firstResource(ceilingsOf(service, hardware, designLines(service)));

/** Requests a second, or with a response time, the requests in progress at once. Undefined when no load is stated. */
export function peakLoad({
  transactions,
  users,
  session,
  requests_per_user,
  requests_per_second,
  response_time,
}: Sizing): number | undefined {
  if (transactions !== undefined) return transactions;
  if (requests_per_second === undefined && users === undefined) return undefined;
  const rate = requests_per_second ?? (users! * requests_per_user! * 1000) / session!;
  if (Number.isNaN(rate))
    throw new UserError('Users alone are no load; give the session length and the requests per user too.');
  return response_time === undefined ? rate : (rate * response_time) / 1000;
}

export interface Size {
  readonly service: string;
  /** The peak load, times the safety factor. */
  readonly transactions: number;
  readonly per_server: number;
  readonly bottleneck: Resource;
  readonly needed: number;
  /** With the reserve and the minimum. */
  readonly with_reserve: number;
  /** The servers listed, or the most that the pool may have. */
  readonly available: number | null;
}

/** Undefined when nothing says what a server can carry. */
export function sizeFor(
  service: AnalyzeService,
  servers: readonly FleetServer[],
  load: number,
  sizing: Sizing,
  lines = designLines(service),
): Size | undefined {
  const ceilings = ceilingsOf(service, service.pool?.server ?? servers[0]?.hardware ?? {}, lines, sizing);
  const [lowest] = ceilings;
  if (!lowest) return undefined;
  if (lowest.transactions === 0) {
    throw new UserError(
      `An idle server of ${service.name} already uses all the ${lowest.resource} allowed; raise the utilization.`,
    );
  }
  const transactions = load * (sizing.safety ?? 1);
  const needed = Math.ceil(transactions / lowest.transactions - 1e-9);
  return {
    service: service.name,
    transactions,
    per_server: lowest.transactions,
    bottleneck: firstResource(ceilings)!.resource,
    needed,
    with_reserve: serversWanted({ ...service, max_servers: undefined }, servers, needed),
    available: service.pool ? (service.max_servers ?? null) : servers.length,
  };
}
