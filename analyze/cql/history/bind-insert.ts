import type { Entry } from '../engine/catalog.js';
import { CqlError, suggestName } from '../error.js';
import type { QueryStatement } from '../language/ast.js';
import type { Result } from '../planner/bind-query.js';
import { asRelation, isStream, select, toStream } from '../planner/plan.js';
import { sameName } from '../planner/scope.js';
import { constant, field, type Term } from '../planner/term.js';
import type { ColumnType } from '../types.js';

const SQL_TYPES = { integer: 'INTEGER', double: 'DOUBLE', boolean: 'BOOLEAN', text: 'VARCHAR', timestamp: 'TIMESTAMP' };

const fits = ({ type }: Term, wanted: ColumnType): boolean =>
  type === wanted || (type === 'integer' && wanted === 'double');

/** The stream of rows that a query inserts, with the table's columns. Of a relation, those are its new rows. */
export function bindInsert({ into }: QueryStatement, { plan, names }: Result, table: Entry): Result {
  const { span } = into!.table;
  if (!('keep' in table.statement))
    throw new CqlError(span, `"${table.name}" is not a stored table`, 'insert into one that CREATE TABLE makes');
  const all = table.columns.map(({ name }) => name);
  const targets = into!.columns?.map(({ text }) => text) ?? all;
  into!.columns?.forEach(({ text, span }, index) => {
    if (!all.some((name) => sameName(name, text)))
      throw new CqlError(span, `"${table.name}" has no column "${text}"`, suggestName(text, all));
    if (targets.findIndex((name) => sameName(name, text)) < index)
      throw new CqlError(span, `"${text}" is named twice`, 'remove one');
  });
  if (targets.length !== names.length)
    throw new CqlError(
      span,
      `the query gives ${names.length} columns for the ${targets.length} of "${table.name}"`,
      `select ${targets.join(', ')}`,
    );
  const terms = table.columns.map(({ name, type }) => {
    const index = targets.findIndex((target) => sameName(target, name));
    const given = plan.fields[index];
    if (!given || given.type === 'null') return constant(null, type);
    if (fits(given, type)) return field(index, type, name);
    throw new CqlError(
      span,
      `"${names[index]}" is ${SQL_TYPES[given.type]}, and the column "${name}" is ${SQL_TYPES[type]}`,
      `convert it with CAST(… AS ${SQL_TYPES[type]})`,
    );
  });
  const stream = isStream(plan) ? plan : toStream('istream', plan);
  return { plan: toStream('istream', select(asRelation(stream), [], terms)), names: all };
}

/** A query may not read, however indirectly, the table that it fills. */
export function refuseFeedback(
  statement: QueryStatement,
  table: Entry,
  reads: Iterable<Entry>,
  entries: readonly Entry[],
): void {
  const upstream = new Set(reads);
  for (const entry of upstream) {
    for (const read of entry.reads) upstream.add(read);
    for (const writer of entries) if (writer.into === entry) upstream.add(writer);
  }
  if (upstream.has(table))
    throw new CqlError(
      statement.into!.table.span,
      `queries read each other in a cycle: this one depends on "${table.name}", which it fills`,
      'insert into another table',
    );
}
