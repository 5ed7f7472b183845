import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { serverFolders, sourceFiles } from './sources.js';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const common = { outbase: '.', format: 'esm', platform: 'node', target: 'node26' };

// These are hundreds of small files, and loading those would be most of a short command's time.
const inlined = ['commander', 'csv-stringify', 'fastest-levenshtein', 'kysely', 'yaml', 'zod'];

/** What is started or loaded by its path, through `builtFile`, besides the files named *-thread.ts. */
const programs = ['app/main.ts', 'analyze/site-cql.ts', 'scenarios/demo/shop.ts', 'scenarios/demo/traffic.ts'];

/** Expands `import.meta.glob('./folder/…/*.ts', { eager: true })`, as Vitest does for the tests. */
const globImports = {
  name: 'glob-imports',
  setup({ onLoad }) {
    onLoad({ filter: /\/(main|all-routes|migrate)\.ts$/ }, ({ path: file }) => {
      let imports = '';
      const expand = (_call, folder) => {
        const names = readdirSync(path.join(path.dirname(file), folder), { recursive: true }).filter((name) =>
          name.endsWith('.ts'),
        );
        imports = names
          .map((name, index) => `import * as found${index} from '${folder}/${name.replace(/ts$/, 'js')}';`)
          .join('');
        return `{${names.map((name, index) => `'${folder}/${name}': found${index}`)}}`;
      };
      const text = readFileSync(file, 'utf8').replace(
        /import\.meta\.glob<.*?>\(\s*'(.+?)(?:\/\*\*)?\/\*\.ts',[^)]*\)/s,
        expand,
      );
      return { contents: `${text}\n${imports}`, loader: 'ts' };
    });
  },
};

/** With `import { z }`, esbuild keeps all of zod, and the messages of every language are most of it. */
const zodAsNamespace = {
  name: 'zod-as-namespace',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path: file }) => ({
      contents: readFileSync(file, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
      loader: 'ts',
    }));
  },
};

function licenceOf(name) {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
}

/** dist/program is the bundled `headroom`. The rest of dist/ mirrors the source, for `headroom/cql` and the benchmarks. */
export async function buildServer() {
  for (const folder of [...serverFolders, 'chunks']) {
    for (const under of ['dist', 'dist/program']) rmSync(`${under}/${folder}`, { recursive: true, force: true });
  }
  const sources = sourceFiles(serverFolders).filter((file) => /(?<!\.d)\.ts$/.test(file));
  await build({ ...common, entryPoints: sources, outdir: 'dist', plugins: [globImports] });
  await build({
    ...common,
    entryPoints: [...programs, ...sources.filter((file) => file.endsWith('-thread.ts'))],
    outdir: 'dist/program',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    // The package's build for Node reads an environment variable at every token, and cannot be pruned.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
    external: Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).filter(
      (name) => !inlined.includes(name),
    ),
    // The inlined CommonJS packages require Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: [globImports, zodAsNamespace],
  });
  writeFileSync('dist/program/LICENSES.txt', inlined.map(licenceOf).join('\n\n'));
  chmodSync(manifest.bin.headroom, 0o755);
}
