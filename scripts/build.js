// Builds the named parts, or all of them. A part whose sources are unchanged is left as it is.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { root, serverFolders, sourceFiles } from './sources.js';

process.chdir(root);

const parts = {
  server: {
    reads: serverFolders,
    entry: 'app/main.ts',
    async build() {
      const { build } = await import('esbuild');
      for (const folder of serverFolders) rmSync(`dist/${folder}`, { recursive: true, force: true });
      const entryPoints = sourceFiles(serverFolders).filter((file) => /(?<!\.d)\.ts$/.test(file));
      await build({ entryPoints, outdir: 'dist', outbase: '.', format: 'esm', platform: 'node', target: 'node20' });
      chmodSync('dist/app/main.js', 0o755);
    },
  },
  workflows: {
    reads: ['workflows', 'knowledge/model'],
    entry: 'workflows/temporal/workflows.ts',
    async build() {
      const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
      const workflowsPath = `${root}/${this.entry}`;
      const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
      writeFileSync('dist/workflow-bundle.js', code);
    },
  },
  console: {
    reads: ['ui'],
    entry: 'ui/index.html',
    async build() {
      const { build } = await import('vite');
      await build({ root: 'ui', logLevel: 'warn', build: { outDir: '../dist/ui', emptyOutDir: true } });
    },
  },
  types: {
    reads: ['analyze/cql'],
    entry: 'analyze/cql/index.ts',
    build() {
      const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
      rmSync('dist/types', { recursive: true, force: true });
      execFileSync(process.execPath, [tsc, '-p', 'tsconfig.library.json'], { stdio: 'inherit' });
    },
  },
};

function fingerprint(folders) {
  const hash = createHash('sha256');
  for (const file of [...sourceFiles(folders), 'package.json', 'scripts/build.js']) {
    hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}

mkdirSync('dist/.built', { recursive: true });
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) {
  const part = parts[name];
  if (!part) throw new Error(`There is no part "${name}"; the parts are ${Object.keys(parts).join(', ')}.`);
  if (!existsSync(part.entry)) continue;
  const stamp = `dist/.built/${name}`;
  const current = fingerprint(part.reads);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === current) continue;
  console.error(`Building: ${name}`);
  rmSync(stamp, { force: true });
  await part.build();
  writeFileSync(stamp, current);
}
