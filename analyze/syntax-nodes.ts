import type { QueryStatement } from './cql/language/ast.js';

type SyntaxNode = { readonly kind?: string; readonly source?: { readonly text?: string } };

/** Every node of a part of a syntax tree. */
export function* nodesIn(node: unknown): Generator<SyntaxNode> {
  if (typeof node !== 'object' || node === null) return;
  yield node;
  for (const [key, child] of Object.entries(node)) if (key !== 'span') yield* nodesIn(child);
}

/** Every name in a FROM there, in lower case. */
export const sourcesIn = (node: unknown): string[] =>
  [...nodesIn(node)].flatMap(({ kind, source }) => (kind === 'source' && source?.text?.toLowerCase()) || []);

/** The same, with the names in MASTER and INSERT INTO. */
export const namesUsedIn = (node: unknown): string[] => [
  ...sourcesIn(node),
  ...[...nodesIn(node)].flatMap((each) => {
    const { master, into } = each as Partial<QueryStatement>;
    return [...(master?.streams ?? []), ...(into ? [into.table] : [])].map(({ text }) => text.toLowerCase());
  }),
];
