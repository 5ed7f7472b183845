// Runs bench/NAME/run.ts with the remaining arguments: `npm run bench -- NAME ARGS…`.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { root } from './sources.js';

const names = readdirSync(`${root}/bench`, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);
const given = process.argv.slice(2);
const [name, ...rest] = given.length === 0 || given[0].startsWith('-') ? ['cql', ...given] : given;

if (!names.includes(name)) {
  console.error(`There is no benchmark "${name}"; the benchmarks are ${names.join(', ')}.`);
  process.exit(2);
}
const program = `${root}/dist/bench/${name}/run.js`;
process.exit(spawnSync(process.execPath, ['--expose-gc', program, ...rest], { stdio: 'inherit' }).status ?? 1);
