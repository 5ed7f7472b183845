import { inputsOf, type Accumulator, type Retraction } from '../aggregates/accumulator.js';
import { ROWS, type Group } from '../aggregates/emit-accumulator.js';
import { fusedWindow, SEEN, windowFields, type FusedWindow } from '../aggregates/fused-windows.js';
import { Groups } from '../aggregates/groups.js';
import { Outlet, type OutletSpec } from '../aggregates/outlet.js';
import { Cursor } from '../compiler/cursor.js';
import type { Kernel } from '../compiler/kernel.js';
import type { WindowShape } from '../language/ast.js';
import { costOf, describeDuration, describeWindow, HASH_FIELDS, keysExtent } from '../planner/extent.js';
import { describeAll, type Term } from '../planner/term.js';
import { Rows } from '../runtime/rows.js';
import type { MemoryPart } from '../types.js';
import {
  Operator,
  type Input,
  type Port,
  type Round,
  type SavedOperator,
  type Setting,
  type View,
} from './operator.js';

/** The view's terms are the keys of the groups. */
export interface AggregateSpec {
  readonly retraction: Retraction;
  /** A window that it runs itself, so that a row is hashed once and only the aggregates' arguments are kept. */
  readonly window?: WindowShape | undefined;
  /** Whether that window is partitioned by the keys. */
  readonly isPartitioned?: boolean;
  /** A filter that applies after a window by count. */
  readonly gate?: Term | undefined;
  /** With it, the output is a stream: at each multiple, the results for the rows since the one before. */
  readonly period?: number;
}

/** More results than this get a function each, since V8 does not optimise a very long one. */
const MAX_INLINE_OUTLETS = 3;

type Snapshot = (time: number, rows: Rows) => void;

/** GROUP BY, with its window, its HAVING and its SELECT in one generated loop. */
export class Aggregate extends Operator {
  outputs: Outlet[] = [];
  private state: { groups: Groups; window: FusedWindow } | undefined;
  private round: Round | undefined;
  /** The outlets that the round keeps up to date. The others cost nothing until they are asked. */
  private active: readonly Outlet[] = [];
  private readonly snapshots = new Map<Port, Snapshot>();

  constructor(
    setting: Setting,
    view: View,
    private readonly spec: AggregateSpec,
  ) {
    super(setting, [view]);
  }

  /** Queries can join only before the first round. */
  outlet(spec: OutletSpec): Outlet {
    const key = Outlet.keyFor(this, spec);
    const known = this.outputs.find((outlet) => outlet.key === key);
    if (known) return known;
    this.outputs.push(new Outlet(this, spec, this.keys.length));
    this.forgetLayout();
    return this.outputs.at(-1)!;
  }

  override retain(ports: ReadonlySet<Port>): void {
    const before = this.outputs.length;
    this.outputs = this.outputs.filter((outlet) => ports.has(outlet));
    if (this.outputs.length < before && !this.hasRun) this.forgetLayout();
    const read = this.outputs.filter(({ isRead }) => isRead);
    if (read.length !== this.active.length || read.some((outlet) => !this.active.includes(outlet))) this.recompile();
  }

  run(from: number, until: number): void {
    if (!this.round) {
      const read = this.outputs.filter(({ isRead }) => isRead);
      for (const outlet of read)
        if (this.hasRun && !this.spec.period && !this.active.includes(outlet))
          this.snapshot(outlet, from, new Rows(outlet.rows.width));
      this.active = read;
      this.round = this.generate<Round>('from, until', (kernel) => this.write(kernel));
    }
    this.round(from, until);
  }

  override recompile(): void {
    this.round = undefined;
  }

  override snapshot(port: Port, time: number, rows: Rows): void {
    if (!this.snapshots.has(port)) {
      const { groups } = this.prepared();
      const snapshot = this.generate<Snapshot>('time, rows', (kernel) =>
        groups.forEachGroup(kernel, kernel.define(`${kernel.slot(groups.table)}.data`), (group) =>
          (port as Outlet).writeAfresh(kernel, groups, group, 'rows'),
        ),
      );
      this.snapshots.set(port, snapshot);
    }
    if ((port as Outlet).spec.where.length === 0) rows.reserve(this.prepared().groups.table.size);
    this.snapshots.get(port)!(time, rows);
  }

  override load(saved: SavedOperator): void {
    this.prepared();
    super.load(saved);
  }

  override termsOf({ terms }: Input): readonly Term[] {
    return [...terms, ...accumulatorsOf(this.outputs).flatMap(inputsOf), ...(this.spec.gate ? [this.spec.gate] : [])];
  }

  describe(port: Port): string {
    const { window, isPartitioned, gate, period } = this.spec;
    const { where, terms } = (port as Outlet).spec;
    return [
      `Aggregate ${describeAll(terms)}`,
      this.keys.length > 0 && `by ${describeAll(this.keys)}`,
      window && `over ${describeWindow(window, isPartitioned ? this.keys : [])}`,
      period && `for each ${period === 1 ? 'instant' : describeDuration(period)}`,
      gate && `of rows where ${describeAll([gate])}`,
      where.length > 0 && `having ${describeAll(where, ' AND ')}`,
    ]
      .filter(Boolean)
      .join(' ');
  }

  override memory(port: Port): MemoryPart[] {
    // Laid out as if this query stood alone, on a copy, so that the others' needs do not count against it.
    const alone = new Aggregate(this, this.inputs[0]!, this.spec);
    alone.outlet((port as Outlet).spec);
    const { groups } = alone.prepared();
    const { extent } = this.inputs[0]!;
    const { window, retraction, isPartitioned } = this.spec;
    const kept = window && retraction !== 'none' ? groups.inputs.length + (isPartitioned ? 0 : 2) : 0;
    const isLeftWhenIdle = window?.kind === 'rows' && window.idle !== undefined;
    const keys = keysExtent(
      this.keys,
      isLeftWhenIdle ? { growth: 'rate', count: 1, per: 'each partition not yet idle' } : extent,
    );
    const held = groups.spec.accumulators.map(({ key, args }) => {
      const { perRow = 0, isPerValue } = groups.codes.get(key)!;
      return costOf(isPerValue ? keysExtent([...this.keys, args[0]!], extent) : extent, perRow);
    });
    return [
      costOf(isPartitioned ? { ...keys, count: 1 } : keys, groups.table.width + HASH_FIELDS),
      costOf(extent, kept),
      ...held,
    ];
  }

  private get keys(): readonly Term[] {
    return this.inputs[0]!.terms;
  }

  private forgetLayout(): void {
    this.state = undefined;
    this.round = undefined;
    this.snapshots.clear();
    this.dropStores();
  }

  private prepared(): { groups: Groups; window: FusedWindow } {
    if (this.state) return this.state;
    const { retraction, gate, window, isPartitioned = false, period } = this.spec;
    const accumulators = accumulatorsOf(this.outputs);
    const otherFields = [
      ...windowFields(window, isPartitioned, accumulators),
      ...(period ? [] : this.outputs.flatMap(({ fields }) => fields)),
    ];
    const groups = new Groups(this, {
      keys: this.keys,
      accumulators,
      retraction,
      gate,
      otherFields,
    });
    this.variables.periodEnd ??= 0;
    return (this.state = { groups, window: fusedWindow(this, groups, window, isPartitioned) });
  }

  private write(kernel: Kernel): void {
    const { groups, window } = this.prepared();
    const { period } = this.spec;
    const table = kernel.slot(groups.table);
    const cursor = new Cursor(kernel, this.inputs[0]!);
    kernel.line(
      `const last = +until; let touchedCount = ${table}.touchedCount | 0, time = +${kernel.slot(this.variables)}.periodEnd, isDone = false;`,
    );
    // The arrays are constants in the inner loop, which is left and begun again when the table must grow.
    kernel.block('while (!isDone)', () => {
      kernel.line(`if (${table}.isFull) ${table}.grow();`);
      const arrays = kernel.arraysOf(groups.table);
      kernel.line(`const data = ${arrays.data}, touched = ${table}.touched;`);
      window.open?.(kernel, cursor);
      if (this.keys.length === 0 && !period)
        kernel.block(`if (${table}.end === 0)`, () => {
          const group = groups.at(kernel, 'data', kernel.define(`${table}.insert(0)`));
          groups.init(kernel, group);
          groups.touch(kernel, group);
          kernel.line('time = +from;');
        });
      kernel.block('instants: for (;;)', () => {
        const next =
          period && period > 1
            ? `Math.ceil(${cursor.time} / ${kernel.slot(period)}) * ${kernel.slot(period)}`
            : cursor.time;
        kernel.block('if (touchedCount === 0)', () => {
          kernel.line(`time = ${next};`);
          if (window.due) kernel.line(`{ const due = ${window.due(kernel)}; if (due < time) time = due; }`);
          if (!period) kernel.line('if (time > last) { isDone = true; break; }');
        });
        window.expire?.(kernel);
        cursor.forEach('time', () => this.writeRow(kernel, cursor, arrays));
        if (period) kernel.line('if (time > last) { isDone = true; break; }');
        this.writeResults(kernel);
      });
      window.close?.(kernel);
    });
    kernel.line(`${table}.touchedCount = touchedCount; ${kernel.slot(this.variables)}.periodEnd = time;`);
  }

  private writeRow(kernel: Kernel, cursor: Cursor, arrays: ReturnType<Kernel['arraysOf']>): void {
    const { groups, window } = this.prepared();
    const keys = kernel.values(this.keys, cursor.row);
    const found = kernel.find(groups.table, keys, arrays);
    kernel.block(`if (${found} < 0)`, () => {
      kernel.line(`if (${kernel.slot(groups.table)}.isFull) break instants;`);
      kernel.insert(groups.table, keys, found);
      const group = groups.at(kernel, 'data', found);
      groups.init(kernel, group);
      groups.touch(kernel, group);
    });
    window.admit(kernel, groups.at(kernel, 'data', found), kernel.values(groups.inputs, cursor.row), cursor);
  }

  private writeResults(kernel: Kernel): void {
    const { groups } = this.prepared();
    const { period, isPartitioned } = this.spec;
    const table = kernel.slot(groups.table);
    kernel.block('for (let i = 0; i < touchedCount; i++)', () => {
      const group = groups.at(kernel, 'data', kernel.define('touched[i]'));
      const isEmpty = `${group.field(ROWS)} === 0${isPartitioned ? ` && ${group.field(SEEN)} === 0` : ''}`;
      groups.untouch(kernel, group);
      if (this.keys.length === 0) kernel.block(`if (${isEmpty})`, () => groups.clear(kernel, group));
      for (const outlet of this.active) {
        if (this.active.length <= MAX_INLINE_OUTLETS) this.writeOutlet(kernel, outlet, group);
        else {
          const apart = this.generate('data, slot, time', (own) =>
            this.writeOutlet(own, outlet, groups.at(own, 'data', 'slot')),
          );
          kernel.line(`${kernel.slot(apart)}(data, ${group.slot}, time);`);
        }
      }
      if (period) groups.dropHeld(kernel, group);
      else if (this.keys.length > 0)
        kernel.block(`if (${isEmpty})`, () => {
          groups.dropHeld(kernel, group);
          kernel.line(`${table}.release(${group.slot});`);
        });
    });
    if (period) kernel.line(`${table}.releaseTouched(touchedCount);`);
    kernel.line('touchedCount = 0;');
  }

  private writeOutlet(kernel: Kernel, outlet: Outlet, group: Group): void {
    const { groups } = this.prepared();
    if (this.spec.period) outlet.writeRow(kernel, groups, group, kernel.slot(outlet.rows));
    else outlet.writeChange(kernel, groups, group, kernel.slot(outlet.rows));
  }
}

function accumulatorsOf(outlets: readonly Outlet[]): Accumulator[] {
  const all = outlets.flatMap(({ spec }) => spec.readings.map(({ accumulator }) => accumulator));
  return [...new Map(all.map((accumulator) => [accumulator.key, accumulator])).values()];
}
