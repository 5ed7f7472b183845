import { readsTexts } from '../compiler/emit-term.js';
import { readerAt } from '../compiler/kernel.js';
import type { Input, Operator } from '../operators/operator.js';
import type { Term } from '../planner/term.js';

const SAMPLE_SIZE = 128;
const ROWS_BETWEEN_SAMPLES = 16_384;
const MAX_CONDITIONS = 30;
/** Compiling again has a price, so a new order must be this much cheaper. */
const WORTHWHILE = 0.75;

/** Gives a bit for each condition that the row fails. */
type Profiler = (data: Float64Array, at: number) => number;

/** In comparisons of numbers. */
function costOf(term: Term): number {
  if (term.kind !== 'call') return 0;
  const own = term.name.startsWith('regexp') ? 100 : readsTexts(term) ? 10 : 1;
  return term.args.reduce((sum, arg) => sum + costOf(arg), own);
}

/**
 * Reorders an input's conditions as their selectivity changes, by STREAM's A-Greedy: from a sample of rows,
 * take first the condition that drops most for its cost, then the best on the rows that are left.
 */
export class FilterOrder {
  private readonly conditions: readonly Term[];
  private readonly costs: readonly number[];
  private profiler: Profiler | undefined;
  private failures: number[] = [];
  private sampleAt = ROWS_BETWEEN_SAMPLES / 8;

  static suits = ({ where }: Input): boolean => where.length > 1 && where.length <= MAX_CONDITIONS;

  constructor(
    private readonly operator: Operator,
    private readonly input: Input,
  ) {
    this.conditions = input.where;
    this.costs = input.where.map((term) => Math.max(1, costOf(term)));
  }

  /** Call it while the input still has its round's rows. */
  observe(): void {
    if (this.input.total < this.sampleAt) return;
    const { data, width, length } = this.input.rows;
    this.profiler ??= this.operator.generate<Profiler>('data, at', (kernel) => {
      const row = readerAt('data', 'at');
      kernel.line(
        `return ${this.conditions.map((term, bit) => `(${kernel.truth(term, row)} ? 0 : ${1 << bit})`).join(' | ')};`,
      );
    });
    // An odd step keeps rows that alternate from hiding one kind.
    for (let row = 0; row < length; row += Math.floor(length / SAMPLE_SIZE) | 1)
      this.failures.push(this.profiler(data, row * width));
    if (this.failures.length < SAMPLE_SIZE) return;
    const best = this.greedyOrder();
    if (this.work(best) < WORTHWHILE * this.work(this.input.where.map((term) => this.conditions.indexOf(term)))) {
      this.input.where = best.map((index) => this.conditions[index]!);
      this.operator.recompile();
    }
    this.failures = [];
    this.sampleAt = this.input.total + ROWS_BETWEEN_SAMPLES;
  }

  private greedyOrder(): number[] {
    const left = this.conditions.map((_, index) => index);
    const order: number[] = [];
    for (let rows = this.failures; left.length > 0;) {
      const gains = left.map(
        (index) => (rows.filter((failed) => failed & (1 << index)).length + 0.5) / this.costs[index]!,
      );
      const [next] = left.splice(gains.indexOf(Math.max(...gains)), 1);
      order.push(next!);
      rows = rows.filter((failed) => !(failed & (1 << next!)));
    }
    return order;
  }

  private work(order: readonly number[]): number {
    let work = 0;
    for (const failed of this.failures)
      for (const index of order) {
        work += this.costs[index]!;
        if (failed & (1 << index)) break;
      }
    return work;
  }
}
