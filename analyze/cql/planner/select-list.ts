import { CqlError } from '../error.js';
import type { Expression, Name, SelectItem } from '../language/ast.js';
import { sameName, type Scope } from './scope.js';

/** GROUP BY may name a selected expression by its alias or its position. */
export function groupedExpression(key: Expression, items: readonly SelectItem[], scope: Scope): Expression {
  if (key.kind === 'literal' && key.type === 'integer') {
    const item = items.some(({ kind }) => kind === 'all') ? undefined : items[Number(key.value) - 1];
    if (item?.kind !== 'one')
      throw new CqlError(key.span, `there is no selected expression ${key.value}`, 'name the column instead');
    return item.expression;
  }
  if (key.kind !== 'reference' || key.path.length > 1 || scope.matches(key.path).length > 0) return key;
  const item = items.find((each) => each.kind === 'one' && sameName(each.alias?.text, key.path[0]));
  return item?.kind === 'one' ? item.expression : key;
}

/** A row is an object, so a second column called `n` becomes `n_2`. */
export function uniqueNames(columns: readonly { name: string; alias?: Name | undefined }[]): string[] {
  const taken = new Set<string>();
  for (const { alias } of columns) {
    if (alias && taken.has(alias.text.toLowerCase()))
      throw new CqlError(alias.span, `two columns are called "${alias.text}"`, 'rename one');
    if (alias) taken.add(alias.text.toLowerCase());
  }
  return columns.map(({ name, alias }) => {
    let unique = name;
    for (let copy = 2; !alias && taken.has(unique.toLowerCase()); copy++) unique = `${name}_${copy}`;
    taken.add(unique.toLowerCase());
    return unique;
  });
}
