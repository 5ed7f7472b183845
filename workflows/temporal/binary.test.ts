import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { findTemporalBinary } from './binary.js';

const logger = { info() {}, warn() {}, error() {} };
const offline = () => Promise.reject(new Error('no route'));
const installs = '#!/bin/sh\n/bin/mkdir -p "$5/bin" && echo "$@" >"$5/bin/temporal" && /bin/chmod +x "$5/bin/temporal"';

function machine(programs, download = offline) {
  const root = scratchFolder({ 'bin/.keep': '', 'cache/headroom/.keep': '' });
  for (const [name, text] of Object.entries(programs)) writeFileSync(path.join(root, name), text, { mode: 0o755 });
  const env = { PATH: path.join(root, 'bin'), XDG_CACHE_HOME: path.join(root, 'cache') };
  const find = async (configured) =>
    path.relative(
      root,
      await findTemporalBinary({ configured: configured && path.join(root, configured), logger, env, download }),
    );
  return { root, find };
}

test('a configured program wins over PATH, and PATH over the cache', async () => {
  const { find } = machine({ own: '', 'bin/temporal': '', 'cache/headroom/temporal': '', 'bin/conda': installs });
  expect(await find('own')).toBe('own');
  expect(await find()).toBe('bin/temporal');
  await expect(find('missing')).rejects.toThrow(/missing is not a program; set HEADROOM_TEMPORAL_BINARY/);
});

test('conda-forge fills the cache once', async () => {
  const { root, find } = machine({ 'bin/micromamba': installs });
  expect(await find()).toBe('cache/headroom/temporal');
  expect(readFileSync(path.join(root, 'cache/headroom/temporal'), 'utf8')).toContain('conda-forge temporalio-cli');
  writeFileSync(path.join(root, 'bin/micromamba'), '#!/bin/sh\nexit 1');
  expect(await find()).toBe('cache/headroom/temporal');
  expect(readdirSync(path.join(root, 'cache/headroom')).sort()).toEqual(['.keep', 'temporal']);
});

test('the download is the last resort', async () => {
  const { root, find } = machine({ 'bin/mamba': '#!/bin/sh\nexit 1' }, async (folder) => {
    writeFileSync(path.join(folder, 'fetched'), 'downloaded', { mode: 0o755 });
    return path.join(folder, 'fetched');
  });
  expect(readFileSync(path.join(root, await find()), 'utf8')).toBe('downloaded');
});

test('when nothing works, one message gives each cause and what to install', async () => {
  const { find } = machine({ 'bin/conda': '#!/bin/sh\necho channel unreachable >&2; exit 1' });
  await expect(find()).rejects.toThrow(/conda-forge: channel unreachable; .*no route.*Install the Temporal CLI/);
});
