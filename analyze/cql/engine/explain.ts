import type { Operator, Port, View } from '../operators/operator.js';
import { describeAll } from '../planner/term.js';
import type { Entry } from './catalog.js';

/** The entry's operators as a tree. `sharers` says how many queries use an operator. */
export function describePlan(entry: Entry, all: readonly Entry[], sharers: ReadonlyMap<Operator, number>): string {
  if (!entry.view) return `Suspended: ${entry.suspension}`;
  const lines: string[] = [];
  const shown = new Set<Port>();
  const visit = ({ port, where }: Pick<View, 'port' | 'where'>, indent: string): void => {
    if (where.length > 0) {
      lines.push(`${indent}Filter ${describeAll(where, ' AND ')}`);
      indent += '  ';
    }
    const { owner } = port;
    const query = !entry.ports.has(port) && all.find((other) => other.kind === 'query' && other.view?.port === port);
    if (query && owner.inputs.length > 0) return void lines.push(`${indent}Query ${query.name}`);
    const count = sharers.get(owner) ?? 1;
    const isRepeat = shown.has(port) && owner.inputs.length > 0;
    lines.push(
      `${indent}${owner.describe(port)}${isRepeat ? ' (as above)' : count > 1 ? ` (shared by ${count} queries)` : ''}`,
    );
    shown.add(port);
    if (!isRepeat) for (const input of owner.inputs) visit(input, `${indent}  `);
  };
  visit(entry.view, '');
  return lines.join('\n');
}
