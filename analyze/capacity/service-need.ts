import { formatNumber, formatPercent } from '../../knowledge/model/format.js';
import type { Need } from '../../knowledge/model/need.js';
import type { FindingBook, Subject } from '../finding-book.js';
import type { AnalyzeService } from '../site.js';
import type { Capacity } from './capacity-per-server.js';
import { useAt } from './designs.js';
import { BUSY_CPU, SLOW } from './diagnosis/slowdown-check.js';
import type { Assessment, NeedPolicy } from './forecast/need-policy.js';
import type { Supply } from './forecast/supply.js';
import type { ServiceLines } from './service-lines.js';
import type { Totals } from './totals.js';

/** Intervals after which the figures of an open shortage or surplus are renewed. */
const RENEWAL = 60;

/**
 * The share of the load that is being worked on. Where transactions are concurrent requests, a slow dependency piles
 * them up while CPU stays where it was, and the pile is no reason to grow.
 */
export function workingShare({ cpu, latency, loadEach }: Totals, lines: ServiceLines | undefined): number {
  const { usualCpu, usualLatency } = lines ?? {};
  if (!usualCpu || !usualLatency || cpu === null || latency === null || !loadEach || cpu >= BUSY_CPU) return 1;
  const slowness = latency / useAt(usualLatency, cpu);
  const share = (cpu - usualCpu.idle) / (usualCpu.cost * loadEach);
  return slowness >= SLOW.opens && share < 0.75 ? Math.max(share, 1 / slowness) : 1;
}

export interface Demand {
  readonly time: number;
  readonly totals: Totals;
  readonly working: number;
  readonly capacity: Capacity | undefined;
  readonly supply: Supply;
}

export function assess(policy: NeedPolicy, { time, totals, working, capacity, supply }: Demand): Assessment {
  const { transactions, partial } = totals;
  const load = transactions === null ? null : transactions * working;
  const assessment = policy.observe({
    time,
    load,
    partial: partial || working < 1,
    capacityPerServer: capacity?.now ?? null,
    supply,
  });
  if (working === 1 && !capacity?.loss) return assessment;
  const reasons = [...assessment.need.reasons];
  if (capacity?.loss) reasons.push(capacity.loss.reason);
  if (working < 1) {
    const waiting = `${formatPercent(1 - working)} of the ${formatNumber(transactions!)} transactions measured`;
    reasons.push(`Latency is up and CPU is not, so ${waiting} are taken to be waiting, and are not counted.`);
  }
  return { ...assessment, need: { ...assessment.need, load: transactions, reasons } satisfies Need };
}

/** Opens, moves and closes the service's `shortage` and `surplus`. */
export function reportGap(
  book: FindingBook,
  { need, gap }: Assessment,
  { time, capacity, supply }: Demand,
  { interval, metrics }: AnalyzeService,
): void {
  const { service } = need;
  const shortage = { kind: 'shortage', service } as const;
  const surplus = { kind: 'surplus', service } as const;
  const close = (subject: Subject): void => {
    if (!book.get(subject)) return;
    const starting = supply.starting > 0 ? ` and ${supply.starting} starting` : '';
    const wanted = need.wanted === null ? 'what it needs is not known' : `needs ${need.wanted}`;
    book.close(time, subject, {
      summary: `The ${subject.kind} is over: ${service} has ${supply.serving} serving${starting}, and ${wanted}.`,
    });
  };
  // A forecast that was learned before the service gave up its metrics would never be put right.
  if (metrics === 'none') return [shortage, surplus].forEach(close);
  // With the load unknown, nothing says that a shortage is over.
  if (gap?.kind !== 'shortage' && (gap !== null || need.load !== null || supply.starting > 0)) close(shortage);
  if (gap?.kind !== 'surplus') close(surplus);
  if (!gap) return;

  const { kind, servers, summary, evidence } = gap;
  const earlier = book.get({ kind, service });
  let loss = kind === 'shortage' ? capacity?.loss : undefined;
  if (loss && earlier?.cause !== loss.cause) {
    const wantedAt = (each: number): number => supply.wanted(Math.ceil((need.peak ?? 0) / each));
    if (wantedAt(capacity!.now) - wantedAt(capacity!.usual) < servers / 2) loss = undefined;
  }
  const began = earlier?.began ?? time;
  const statement = { kind, cause: loss?.cause ?? 'demand', began, service, servers, evidence } as const;
  book.raise(time, { ...statement, summary: loss ? `${summary} ${loss.reason}` : summary }, RENEWAL * interval);
}
