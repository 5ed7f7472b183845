import type { Operator } from '../operators/operator.js';
import { Shed } from '../operators/shed.js';
import type { QueryStats } from '../types.js';
import type { Entry } from './catalog.js';

const DEFAULT_BURST_MS = 1000;
const LEAST_SHARE = 0.001;
/** Weighing state takes time of its own, so it is done less often as the state grows. */
const ROWS_BETWEEN_WEIGHINGS = 1024;

/** What one query has used, held against its budget. */
export class Account {
  operators: readonly Operator[] = [];
  /** For each operator, how many queries share it. */
  sharers: ReadonlyMap<Operator, number> = new Map();
  rowsIn = 0;
  rowsOut = 0;
  busyMs = 0;
  /** The CPU time that it may still spend. */
  private creditMs: number;
  private rowsUntilWeighing = 0;

  constructor(readonly entry: Entry) {
    this.creditMs = this.burstMs;
  }

  get bytes(): number {
    return Math.round(this.operators.reduce((sum, operator) => sum + operator.bytes / this.sharers.get(operator)!, 0));
  }

  /** The longest that one of its operators may take in the next round, which covers `spanMs` of event time. */
  allowanceMs(spanMs: number): number {
    const share = this.entry.options.budget?.cpuShare;
    return share === undefined ? Infinity : Math.max(this.creditMs, this.burstMs) + share * spanMs;
  }

  /** Books a round. Returns the reason if the query must stop. */
  settle(spanMs: number): string | undefined {
    const { ports, view, options } = this.entry;
    let [spentMs, moved] = [0, 0];
    for (const operator of this.operators) {
      spentMs += operator.roundMs / this.sharers.get(operator)!;
      for (const { port, rows } of operator.inputs) {
        moved += rows.length;
        if (!ports.has(port)) this.rowsIn += rows.length;
      }
    }
    this.busyMs += spentMs;
    this.rowsOut += view!.port.rows.length;
    if (!options.budget) return undefined;

    const { bytes: maxBytes, cpuShare } = options.budget;
    if (maxBytes !== undefined && (this.rowsUntilWeighing -= moved) < 0) {
      const { bytes } = this;
      if (bytes > maxBytes) return `it holds ${bytes} bytes, and its budget is ${maxBytes}`;
      this.rowsUntilWeighing = Math.max(Math.min(ROWS_BETWEEN_WEIGHINGS, (maxBytes - bytes) / 1024), bytes / 1024);
    }
    if (cpuShare === undefined) return undefined;
    const earnedMs = cpuShare * spanMs;
    this.creditMs = Math.min(this.burstMs, this.creditMs + earnedMs - spentMs);
    if (options.shed) return void this.steerShedding(earnedMs, spentMs);
    return this.creditMs < 0 ? `it needs more CPU time than its budget of ${cpuShare} seconds a second` : undefined;
  }

  forgive(): void {
    this.creditMs = this.burstMs;
  }

  stats(): QueryStats {
    const { name, suspension, options } = this.entry;
    const { rowsIn, rowsOut, busyMs, bytes } = this;
    const total = (read: (variables: Shed['variables']) => number): number =>
      this.shedders.reduce((sum, { variables }) => sum + read(variables), 0);
    const shedding = {
      rate: 1 - (this.shedders[0]?.variables.share ?? 1),
      dropped: total(({ dropped }) => dropped),
      error:
        Math.sqrt(total(({ variance }) => variance)) /
        Math.max(
          1,
          total(({ seen }) => seen),
        ),
    };
    return {
      name,
      ...(suspension ? { state: 'suspended', reason: suspension } : { state: 'running' }),
      ...{ rowsIn, rowsOut, busyMs, bytes },
      ...(options.shed && { shedding }),
    };
  }

  private get burstMs(): number {
    return this.entry.options.budget?.burstMs ?? DEFAULT_BURST_MS;
  }

  private get shedders(): Shed[] {
    return this.operators.filter((operator) => operator instanceof Shed);
  }

  /** In debt, keep what the budget pays for; with savings, keep more each round. */
  private steerShedding(earnedMs: number, spentMs: number): void {
    const isInDebt = this.creditMs < 0;
    const factor = isInDebt ? Math.max(0.5, Math.min(0.95, earnedMs / spentMs)) : earnedMs > spentMs ? 1.1 : 1;
    this.creditMs = Math.max(this.creditMs, -this.burstMs);
    for (const { variables } of this.shedders)
      variables.share = Math.min(1, Math.max(LEAST_SHARE, variables.share * factor));
  }
}
