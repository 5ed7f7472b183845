import type { Catalog, Entry } from '../engine/catalog.js';
import { CqlError, suggestName } from '../error.js';
import type { Drop, Name, Publication, Script } from '../language/ast.js';
import { sameName } from '../planner/scope.js';
import type { RegisterOptions } from '../types.js';

const named = ({ entries }: Catalog, { text }: Name): Entry | undefined =>
  entries.find(({ name }) => sameName(name, text));

function drop(catalog: Catalog, { name, ifExists }: Drop): Entry[] {
  const table = named(catalog, name);
  if (!table && ifExists) return [];
  if (table?.kind !== 'table') {
    const tables = catalog.entries.flatMap((entry) => (entry.kind === 'table' ? entry.name : []));
    throw new CqlError(name.span, `there is no table "${name.text}"`, suggestName(name.text, tables));
  }
  const user = catalog.entries.find(({ reads }) => reads.includes(table));
  if (user) throw new CqlError(name.span, `"${table.name}" is used by "${user.name}"`, 'remove that query first');
  catalog.remove([table]);
  return [table];
}

function checkPublication(catalog: Catalog, { name, keep }: Publication): void {
  const entry = named(catalog, name);
  const choices = catalog.entries.filter(({ kind, statement }) => kind === 'query' || 'keep' in statement);
  if (!entry || !choices.includes(entry)) {
    const names = choices.map((choice) => choice.name);
    const suggestion = entry ? `publish a query: SELECT * FROM ${entry.name}` : suggestName(name.text, names);
    throw new CqlError(name.span, `there is no query or stored table "${name.text}"`, suggestion);
  }
  if (entry.kind === 'table' && keep)
    throw new CqlError(name.span, 'a table says itself how long its rows are kept', 'move KEEP to its CREATE TABLE');
}

/** Drops tables, and then adds the statements: all of it, or none. */
export function runScript(
  catalog: Catalog,
  { statements, drops, publications }: Script,
  options: RegisterOptions,
  birth: number,
): { added: Entry[]; dropped: Entry[] } {
  if (drops.length + publications.length === 0) return { added: catalog.add(statements, options, birth), dropped: [] };
  return catalog.atomically(() => {
    const dropped = options.leavesDrops ? [] : drops.flatMap((each) => drop(catalog, each));
    const added = catalog.add(statements, options, birth);
    for (const publication of publications) checkPublication(catalog, publication);
    return { added, dropped };
  });
}
