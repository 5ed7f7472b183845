import { Cursor } from '../compiler/cursor.js';
import { anyNull, readerAt, type Kernel, type RowReader } from '../compiler/kernel.js';
import { costOf, describeDuration, HASH_FIELDS, spanExtent } from '../planner/extent.js';
import { describeAll, type Term } from '../planner/term.js';
import { Chains } from '../runtime/chains.js';
import { Keyed, namedFields, Pool, valueFields } from '../runtime/records.js';
import { Queue } from '../runtime/rows.js';
import type { MemoryPart } from '../types.js';
import { CompiledOperator, type Setting, type View } from './operator.js';

/** The terms here read the terms of all the views, in order, as one row. */
export interface MatchStep {
  readonly name: string;
  readonly negated: boolean;
  /** `ownKeys`, of this step's row, must equal `earlierKeys`, of the rows matched so far. */
  readonly ownKeys: readonly Term[];
  readonly earlierKeys: readonly Term[];
  readonly on: readonly Term[];
}

export interface MatchSpec {
  readonly within: number;
  readonly steps: readonly MatchStep[];
  readonly terms: readonly Term[];
}

/** A partial match holds the last step that it took, or ENDED, and the instant of that step. */
const STEP = 0;
const TAKEN_AT = 1;
const FIRST_VALUE = 2;
const ENDED = -1;

/** MATCHING. Each row of the first step begins a partial match, which waits in a hash index of each step that can follow. */
export class Match extends CompiledOperator {
  private readonly partials: Pool;
  /** Deadline and slot, in the order begun. */
  private readonly deadlines = this.keep('deadlines', new Queue(namedFields('deadline', 'slot')));
  private readonly indexes: readonly Chains[];
  /** Where each step's terms start in the combined row. */
  private readonly offsets: readonly number[];

  constructor(
    setting: Setting,
    views: readonly View[],
    private readonly spec: MatchSpec,
  ) {
    super(setting, views, spec.terms.length);
    this.offsets = views.map((_, step) => views.slice(0, step).reduce((sum, { terms }) => sum + terms.length, 0));
    const values = valueFields(
      'column ',
      views.flatMap(({ terms }) => terms),
    );
    const links = spec.steps.slice(1).flatMap((_, index) => Chains.memberFields(`step ${index + 1}`));
    this.partials = this.keep('partials', new Pool([...namedFields('step', 'taken at'), ...values, ...links]));
    this.indexes = spec.steps.map(({ ownKeys }, step) => {
      const name = `step ${step}`;
      const keys = new Keyed([...valueFields('key ', ownKeys), ...Chains.keyFields(name)], ownKeys.length);
      return new Chains(name, this.partials, this.keep(name, keys));
    });
  }

  describe(): string {
    const steps = this.spec.steps.map(
      ({ name, negated, ownKeys }) =>
        `${negated ? '!' : ''}${name}${ownKeys.length > 0 ? ` by ${describeAll(ownKeys)}` : ''}`,
    );
    return `Match within ${describeDuration(this.spec.within)}: ${steps.join('; ')}`;
  }

  override memory(): MemoryPart[] {
    const keyFields = Math.max(...this.indexes.map(({ keys }) => keys.width)) + HASH_FIELDS;
    return [costOf(spanExtent(this.spec.within), this.partials.width + this.deadlines.width + keyFields)];
  }

  protected write(kernel: Kernel): void {
    const { steps } = this.spec;
    const cursors = this.inputs.map((input) => new Cursor(kernel, input));
    const queue = kernel.slot(this.deadlines);
    const nextDeadline = `${queue}.timeAt(${queue}.head)`;
    kernel.line(`${queue}.reserve(${cursors[0]!.remaining}); let steps = 0;`);
    kernel.block('for (;;)', () => {
      kernel.line(`const time = Math.min(${cursors.map(({ time }) => time).join(', ')}, ${nextDeadline});`);
      kernel.line('if (time > until) break;');
      cursors[0]!.forEach('time', () => this.writeBeginning(kernel, cursors[0]!));
      // A negated row counts only strictly between its neighbours, so at one instant it goes after them.
      for (const negated of [false, true])
        cursors.forEach((cursor, step) => {
          if (step > 0 && steps[step]!.negated === negated)
            cursor.forEach('time', () => this.writeStep(kernel, step, cursor));
        });
      kernel.block(`for (; ${nextDeadline} <= time; ${queue}.head++)`, () => {
        kernel.line(`const slot = ${queue}.data[${queue}.head * 2 + 1] | 0;`);
        this.writeExpiry(kernel);
      });
    });
  }

  /** The steps that a match waits for after this one: the negated ones, and the next that is not. */
  private awaitedAfter(step: number): number[] {
    const { steps } = this.spec;
    const awaited: number[] = [];
    for (let next = step + 1; next < steps.length && (next === step + 1 || steps[next - 1]!.negated); next++)
      awaited.push(next);
    return awaited;
  }

  private partial(kernel: Kernel): RowReader {
    return readerAt(
      kernel.define(`${kernel.slot(this.partials)}.data`),
      kernel.define(`slot * ${this.partials.width}`),
    );
  }

  private writeBeginning(kernel: Kernel, cursor: Cursor): void {
    kernel.line(`const slot = ${kernel.slot(this.partials)}.allocate();`);
    kernel.emit(kernel.slot(this.deadlines), `time + ${kernel.slot(this.spec.within)}`, 'slot', []);
    this.writeTaking(kernel, 0, cursor, this.partial(kernel));
  }

  private writeStep(kernel: Kernel, step: number, cursor: Cursor): void {
    const { steps } = this.spec;
    const { ownKeys, on, negated } = steps[step]!;
    const { keys, headAt, nextAt } = this.indexes[step]!;
    const offset = this.offsets[step]!;
    const own: RowReader = (field) => kernel.value(this.inputs[step]!.terms[field - offset]!, cursor.row);
    const key = kernel.values(ownKeys, own);
    kernel.line(`if (${anyNull(key)}) continue;`);
    const found = kernel.find(keys, key);
    kernel.line(`if (${found} < 0) continue;`);
    kernel.block(
      `for (let link = ${kernel.slot(keys)}.data[${found} * ${keys.width} + ${headAt}] | 0; link !== 0; )`,
      () => {
        kernel.line('const slot = link - 1;');
        const partial = this.partial(kernel);
        kernel.line(`link = ${partial(nextAt)} | 0;`);
        kernel.line(`if ((++steps & 0xffff) === 0) { steps = 0; ${kernel.slot(this)}.checkDeadline(); }`);
        kernel.line(`if (${partial(TAKEN_AT)} >= time) break;`);
        kernel.require(on, (field) => (field < offset ? partial(FIRST_VALUE + field) : own(field)), 'continue;');
        this.writeUnlink(
          kernel,
          steps.findLastIndex((earlier, index) => index < step && !earlier.negated),
        );
        if (negated) kernel.line(`${partial(STEP)} = ${ENDED};`);
        else this.writeTaking(kernel, step, cursor, partial);
      },
    );
  }

  private writeTaking(kernel: Kernel, step: number, cursor: Cursor, partial: RowReader): void {
    const matched: RowReader = (field) => partial(FIRST_VALUE + field);
    kernel
      .values(this.inputs[step]!.terms, cursor.row)
      .forEach((value, index) => kernel.line(`${matched(this.offsets[step]! + index)} = ${value};`));
    const awaited = this.awaitedAfter(step);
    kernel.line(`${partial(STEP)} = ${awaited.length > 0 ? step : ENDED}; ${partial(TAKEN_AT)} = time;`);
    if (awaited.length === 0) this.writeResult(kernel, matched);
    for (const next of awaited) {
      const index = this.indexes[next]!;
      const key = kernel.values(this.spec.steps[next]!.earlierKeys, matched);
      const found = kernel.find(index.keys, key);
      kernel.block(`if (${found} < 0)`, () => kernel.insert(index.keys, key, found));
      kernel.line(`${kernel.slot(index)}.link(slot, ${found});`);
    }
  }

  private writeExpiry(kernel: Kernel): void {
    const { steps } = this.spec;
    const partial = this.partial(kernel);
    const lastPositive = steps.findLastIndex(({ negated }) => !negated);
    steps.forEach(({ negated }, step) => {
      if (negated || step === steps.length - 1) return;
      kernel.block(`if (${partial(STEP)} === ${step})`, () => {
        this.writeUnlink(kernel, step);
        if (step === lastPositive) this.writeResult(kernel, (field) => partial(FIRST_VALUE + field));
      });
    });
    kernel.line(`${kernel.slot(this.partials)}.release(slot);`);
  }

  private writeUnlink(kernel: Kernel, taken: number): void {
    for (const step of this.awaitedAfter(taken)) kernel.line(`${kernel.slot(this.indexes[step])}.unlink(slot);`);
  }

  private writeResult(kernel: Kernel, matched: RowReader): void {
    kernel.emit(kernel.slot(this.output.rows), 'time', '1', kernel.values(this.spec.terms, matched));
  }
}
