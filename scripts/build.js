// Builds the named parts, or all of them. A part whose sources are unchanged is left as it is.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { root, serverFolders, sourceFiles } from './sources.js';

process.chdir(root);

const parts = {
  server: {
    reads: serverFolders,
    build: async () => (await import('./server-build.js')).buildServer(),
  },
  workflows: {
    reads: ['workflows', 'knowledge/model'],
    async build() {
      const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
      const workflowsPath = `${root}/workflows/temporal/workflows.ts`;
      const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
      writeFileSync('dist/program/workflow-bundle.js', code);
    },
  },
  console: {
    reads: ['ui'],
    async build() {
      const { build } = await import('vite');
      await build({
        root: 'ui',
        logLevel: 'warn',
        build: { outDir: '../dist/program/ui', emptyOutDir: true, license: { fileName: 'LICENSES.txt' } },
      });
    },
  },
  types: {
    reads: ['analyze/cql'],
    build() {
      rmSync('dist/types', { recursive: true, force: true });
      execFileSync(process.execPath, ['node_modules/.bin/tsc', '-p', 'tsconfig.library.json'], { stdio: 'inherit' });
    },
  },
};

function fingerprint(folders) {
  const hash = createHash('sha256');
  for (const file of [...sourceFiles(folders), 'package.json', ...sourceFiles(['scripts'])]) {
    hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}

for (const folder of ['dist/.built', 'dist/program']) mkdirSync(folder, { recursive: true });
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) {
  const part = parts[name];
  if (!part) throw new Error(`There is no part "${name}"; the parts are ${Object.keys(parts).join(', ')}.`);
  const stamp = `dist/.built/${name}`;
  const current = fingerprint(part.reads);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === current) continue;
  console.error(`Building: ${name}`);
  rmSync(stamp, { force: true });
  await part.build();
  writeFileSync(stamp, current);
}
