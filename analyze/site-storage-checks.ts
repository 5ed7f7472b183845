import { formatDuration } from '../knowledge/model/format.js';
import { CqlError } from './cql/error.js';
import type { Engine } from './cql/index.js';
import type { Name, Window } from './cql/language/ast.js';
import { siteScript } from './site-scripts.js';
import type { AnalyzeSite } from './site.js';
import { nodesIn } from './syntax-nodes.js';

const keyOf = ({ text }: Name): string => text.toLowerCase();

const windowsIn = (node: unknown): Window[] => [...nodesIn(node)].filter((each) => 'shape' in each) as Window[];

/** What is right in CQL, but would lose or repeat rows in a running Headroom. `engine` has the site's statements. */
export function* storageFaults({ source, history }: AnalyzeSite, engine: Engine): Generator<CqlError> {
  const { statements, publications, drops } = siteScript(source);
  const names = new Set(engine.list().map(({ name }) => name.toLowerCase()));
  for (const { name } of drops.filter(({ name }) => names.has(keyOf(name))))
    yield new CqlError(
      name.span,
      `"${name.text}" is dropped and also in use, so each start would empty it`,
      'drop it in one edit, and create it again in the next',
    );
  for (const [index, { name }] of publications.entries())
    if (publications.findIndex((other) => keyOf(other.name) === keyOf(name)) < index)
      yield new CqlError(name.span, `"${name.text}" is published twice`, 'name all its readers in one PUBLISH');
  for (const { shape, span } of windowsIn(statements))
    if (shape.kind === 'range' && shape.past && 'offset' in shape.past && shape.past.offset + shape.range > history.raw)
      yield new CqlError(
        span,
        `this window reaches back further than the ${formatDuration(history.raw)} for which rows are kept`,
        'shorten it, or raise "raw" under "history"',
      );
  const flowing = { rate: () => 1, rows: () => 1, distinct: () => 1 };
  for (const statement of statements)
    if (statement.kind === 'query' && statement.into && engine.estimateRate(statement.name.text, flowing) === 0)
      yield new CqlError(
        statement.into.table.span,
        'nothing that this query reads moves, so it would store the same rows at each start',
        'read a stream, or say when to store with MASTER',
      );
}
