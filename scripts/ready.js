// Makes a fresh clone ready to run: installs the locked dependencies where they differ, then builds.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { root } from './sources.js';

process.chdir(root);

const readJson = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);
const locked = readJson('package-lock.json').packages;
const isInstalled = (name) =>
  readJson(`node_modules/${name}/package.json`)?.version === locked[`node_modules/${name}`].version;

if (!Object.keys({ ...locked[''].dependencies, ...locked[''].devDependencies }).every(isInstalled)) {
  console.error('Installing dependencies');
  const flags = ['--ignore-scripts', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  // `npm install --global .` runs this too, and passes on its own settings.
  execFileSync('npm', ['ci', '--global=false', '--prefix', root, ...flags], { stdio: ['ignore', 2, 2] });
}
execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
