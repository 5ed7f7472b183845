import type { WindowShape } from '../language/ast.js';
import { inputsOfPlan, scan, type Named, type Plan, type PlanOf } from '../planner/plan.js';
import { conjuncts, type Term } from '../planner/term.js';

/** What is known of the data, for an estimate. */
export interface Flows {
  /** Rows a second. */
  rate(stream: string): number;
  rows(table: string): number;
  /** How many values a column of this name has, if that is known. */
  distinct(column: string): number | undefined;
}

interface Flow {
  /** New rows a second. */
  readonly rate: number;
  /** The rows that a relation holds. */
  readonly size: number;
  /** How often a second RSTREAM would emit it. */
  readonly occasions: number;
}

// The customary guesses of query optimisers, for want of statistics.
const UNKNOWN_DISTINCT = 10;
const RANGE_SHARE = 1 / 3;
/** What grows without end is judged as it will be after a day. */
const HORIZON_SECONDS = 86_400;
const INSTANTS_A_SECOND = 1000;

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

class Estimator {
  private readonly known = new Map<Plan, Flow>();

  constructor(private readonly flows: Flows) {}

  of(plan: Plan): Flow {
    return this.known.getOrInsertComputed(plan, () => this.work(plan));
  }

  private work(plan: Plan): Flow {
    const inputs = inputsOfPlan(plan).map((input) => this.of(input));
    const [first, second] = inputs as [Flow, Flow];
    const total = (part: keyof Flow): number => sum(inputs.map((input) => input[part]));
    switch (plan.kind) {
      case 'scan': {
        const { name, yields, plan: own } = plan.source;
        if (own) return this.of(own);
        if (yields === 'relation') return { rate: 0, size: this.flows.rows(name), occasions: 0 };
        return { rate: this.flows.rate(name), size: 0, occasions: this.flows.rate(name) };
      }
      case 'window':
        return this.window(first, plan.shape, plan.partition);
      case 'select': {
        const share = this.share(plan.where);
        return { ...first, rate: first.rate * share, size: first.size * share };
      }
      case 'join': {
        const share = this.share(plan.on);
        const least = plan.type === 'inner' ? { rate: 0, size: 0 } : first;
        return {
          rate: Math.max(least.rate, share * (first.rate * second.size + second.rate * first.size)),
          size: Math.max(least.size, share * first.size * second.size),
          occasions: total('occasions'),
        };
      }
      case 'aggregate': {
        const size = plan.keys.length === 0 ? 1 : Math.min(first.size, this.groups(plan.keys));
        return { ...first, size, rate: Math.min(2 * first.rate, size * first.occasions) };
      }
      case 'stream':
        return this.stream(plan, first);
      case 'match':
        return { ...first, size: 0 };
      case 'set':
      case 'apply':
        return { rate: total('rate'), size: total('size'), occasions: total('occasions') };
      default:
        return plan satisfies never;
    }
  }

  private window({ rate, occasions }: Flow, shape: WindowShape, partition: readonly Term[]): Flow {
    if (shape.kind === 'rows')
      return { rate, occasions, size: Math.min(rate * HORIZON_SECONDS, shape.rows * this.groups(partition)) };
    if (shape.kind !== 'range') return { rate, occasions, size: rate * HORIZON_SECONDS };
    const size = (rate * shape.range) / 1000;
    if (shape.past && 'at' in shape.past) return { rate: 0, occasions: 0, size };
    // A row is an occasion when it leaves too, but a [NOW] window is empty by then.
    return { rate, size, occasions: shape.slide > 1 ? 1000 / shape.slide : occasions * (shape.range > 1 ? 2 : 1) };
  }

  private stream({ operator, master }: PlanOf<'stream'>, input: Flow): Flow {
    const asked = master
      ? sum([
          ...master.clocks.map((ms) => 1000 / ms),
          ...master.sources.map((source) => this.of(scan(source)).occasions),
        ])
      : input.occasions;
    const occasions = Math.min(asked, INSTANTS_A_SECOND);
    const whole = occasions * input.size;
    if (operator === 'rstream') return { rate: master ? whole : Math.max(whole, input.rate), size: 0, occasions };
    return { rate: master ? Math.min(whole, input.rate) : input.rate, size: 0, occasions };
  }

  private distinct(term: Term): number {
    if (term.kind === 'constant') return 1;
    if (term.type === 'double' || term.type === 'timestamp') return Infinity;
    return (term.kind === 'field' ? this.flows.distinct(term.label) : undefined) ?? UNKNOWN_DISTINCT;
  }

  private groups(keys: readonly Term[]): number {
    return keys.reduce((count, key) => count * this.distinct(key), 1);
  }

  /** The share of rows that pass. */
  private share(conditions: readonly Term[]): number {
    const shares = conditions.flatMap(conjuncts).map((term) => {
      if (term.kind !== 'call' || term.name === '<>' || term.name === 'not') return 1;
      if (term.name !== '=') return RANGE_SHARE;
      const values = Math.max(...term.args.map((side) => this.distinct(side)));
      return 1 / (values === Infinity ? UNKNOWN_DISTINCT : values);
    });
    return shares.reduce((a, b) => a * b, 1);
  }
}

/** Rows a second. A relation gives a removal for each insertion. */
export const estimateRate = (query: Named, flows: Flows): number =>
  new Estimator(flows).of(scan(query)).rate * (query.yields === 'relation' ? 2 : 1);
