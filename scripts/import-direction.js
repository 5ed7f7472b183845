import path from 'node:path';

const root = path.resolve(import.meta.dirname, '..');
const stages = ['monitor', 'analyze', 'plan', 'execute'];
const shared = ['analyze/cql', 'knowledge'];

// The first layer that holds a path is its layer, so the narrower come first.
const mayImport = {
  'analyze/cql': [],
  knowledge: ['analyze/cql'],
  ...Object.fromEntries(stages.map((stage) => [stage, shared])),
  'workflows/loop': [...shared, ...stages],
  workflows: [...shared, ...stages, 'workflows/loop'],
  scenarios: [...shared, ...stages, 'workflows/loop'],
  ui: [],
};

const layerOf = (file) => Object.keys(mayImport).find((layer) => path.relative(root, file).startsWith(`${layer}/`));

function fault(file, specifier, typesOnly) {
  const from = layerOf(file);
  if (from === undefined) return undefined;
  if (specifier.startsWith('@temporalio/')) return from === 'workflows' ? undefined : `${from} knows no Temporal`;
  if (!specifier.startsWith('.')) return undefined;
  const target = path.resolve(path.dirname(file), specifier);
  const to = layerOf(target);
  if (to === from || mayImport[from].includes(to)) return undefined;
  if (from === 'ui' && typesOnly && path.relative(root, target).startsWith('app/api/')) return undefined;
  return `${from} may not import ${path.relative(root, target)}; see docs/architecture.md`;
}

/** The ESLint rule that keeps imports going one way. */
export const importDirection = {
  create(context) {
    const check = (node) => {
      if (typeof node.source?.value !== 'string') return;
      const message = fault(context.filename, node.source.value, (node.importKind ?? node.exportKind) === 'type');
      if (message) context.report({ node, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};
