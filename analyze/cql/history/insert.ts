import { SimpleOperator, type Operator, type Setting, type View } from '../operators/operator.js';
import { plain, viewOf, type Builder } from '../planner/feed.js';
import type { Named } from '../planner/plan.js';
import { FIRST_COLUMN } from '../runtime/rows.js';
import { copyValues } from '../runtime/store.js';
import type { StoredTable } from './stored-table.js';

/** Gives a stream's rows to a table, and passes them on. */
class Insert extends SimpleOperator {
  constructor(
    setting: Setting,
    view: View,
    readonly table: StoredTable,
  ) {
    super(setting, [view], view.terms.length);
  }

  /** A table has no budget, so it counts against the queries that fill it. */
  override get bytes(): number {
    return this.table.bytes;
  }

  run(): void {
    const { rows } = this.inputs[0]!;
    const count = rows.width - FIRST_COLUMN;
    this.output.rows.addAll(rows);
    for (let first = 0, end = 0; first < rows.length; first = end) {
      while (rows.timeAt(end) === rows.timeAt(first)) end++;
      const values = new Float64Array((end - first) * count);
      for (let row = first; row < end; row++)
        copyValues(rows.data, row * rows.width + FIRST_COLUMN, values, (row - first) * count, count);
      this.table.append(rows.timeAt(first), values);
    }
  }

  describe(): string {
    return `Insert into ${this.table.name}`;
  }
}

export function lowerInsert(builder: Builder, stream: View, query: string, into: Named): View {
  const view = plain(builder, stream);
  const table = into.view!.port.owner as StoredTable;
  const { output } = builder.add('insert', [view], [query, table], (setting) => new Insert(setting, view, table));
  return viewOf(output, view.terms, view.extent);
}

/** Orders the operators so that a table's readers see its new rows at the instant of their insertion. */
export function writersFirst(operators: Operator[]): Operator[] {
  const inserts = operators.filter((operator) => operator instanceof Insert);
  if (inserts.length === 0) return operators;
  const ordered = new Set<Operator>();
  const visit = (operator: Operator): void => {
    if (ordered.has(operator)) return;
    for (const { port } of operator.inputs) visit(port.owner);
    for (const insert of inserts) if (insert.table === operator) visit(insert);
    ordered.add(operator);
  };
  operators.forEach(visit);
  return [...ordered];
}
