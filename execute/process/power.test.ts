import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { builtModule } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { powerContract } from '../contract.fixture.js';
import { driversIn, failureOf, linesOf, shopOf, signal, target } from '../drivers.fixture.js';
import { fromPs, startOf } from './table.js';

const web1 = target('web1');
const app = `#!/bin/sh
trap 'while [ -e busy ]; do sleep 0.1; done; echo stopped >>events; exit' TERM
echo "started $NAME" >>events
for _ in $(seq 600); do sleep 0.1; done
`;
const siteWith = (more) =>
  shopOf({}, { power: { driver: 'process', command: ['./app.sh'], cwd: 'app', env: { NAME: '{server}' }, ...more } });
const newFolder = () => scratchFolder({ 'app/app.sh': app });
const events = (folder) => linesOf(folder, 'app/events');
const settlesAt = (drivers, state) => waitFor(state, async () => (await drivers.powerState(web1, signal)) === state);

powerContract(() => {
  const folder = newFolder();
  return { drivers: driversIn(folder, siteWith()), server: web1, isOn: () => events(folder).at(-1) === 'started web1' };
});

test('two starts at once make one process, which is left to finish its work when stopped', async () => {
  const folder = scratchFolder({ 'app/app.sh': app, 'app/busy': '' });
  const drivers = driversIn(folder, siteWith());
  await Promise.all([drivers.turnOn(web1, signal), drivers.turnOn(web1, signal)]);
  await waitFor('the start', () => events(folder).length);
  await drivers.turnOff(web1, signal);
  expect(await drivers.powerState(web1, signal)).toBe('stopping');
  await drivers.run({ command: ['rm', 'app/busy'] }, { key: 'k' }, signal);
  await settlesAt(drivers, 'off');
  expect(events(folder)).toEqual(['started web1', 'stopped']);
});

test('a pid that another process has since been given is not the server, and is not signalled', async () => {
  const folder = newFolder();
  const stranger = startProgram('sleep', ['60'], { detached: true });
  mkdirSync(path.join(folder, '.headroom/processes'), { recursive: true });
  writeFileSync(path.join(folder, '.headroom/processes/web1.pid'), `${stranger.child.pid}\nan earlier start\n`);
  expect(await driversIn(folder, siteWith()).turnOff(web1, signal)).toBe('unchanged');
  expect(await startOf(stranger.child.pid)).toBeDefined();
  await stranger.stop();
});

test('a missing program or folder is named', async () => {
  const start = (more) => failureOf(driversIn(newFolder(), siteWith(more)).turnOn(web1, signal));
  expect((await start({ command: ['./ap.sh'] })).message).toMatch(/ap\.sh was not found/);
  expect((await start({ cwd: 'ap' })).message).toMatch(/which is not a folder/);
});

test.each([
  [false, 'on'],
  [true, 'off'],
])(
  'after kill -9 of Headroom, with dies_with_headroom: %s, the server is found %s',
  async (dies_with_headroom, state) => {
    const folder = newFolder();
    const site = siteWith({ dies_with_headroom });
    writeFileSync(path.join(folder, 'site.yaml'), JSON.stringify(site));
    const script = `
    import { createDrivers } from ${builtModule('execute/create-drivers.js')};
    import { loadSite } from ${builtModule('workflows/loop/site.js')};
    await createDrivers(loadSite('.'), {}).turnOn(${JSON.stringify(web1)}, new AbortController().signal);
    setTimeout(() => {}, 60_000);`;
    const headroom = startProgram(process.execPath, ['--input-type=module', '-e', script], { cwd: folder });
    await waitFor('the start', () => events(folder).length);
    await headroom.stop('SIGKILL');

    const drivers = driversIn(folder, site);
    await settlesAt(drivers, state);
    expect(await drivers.turnOff(web1, signal)).toBe(state === 'on' ? 'changed' : 'unchanged');
    await settlesAt(drivers, 'off');
    expect(events(folder)).toEqual(['started web1', 'stopped']);
  },
);

describeWith(['ps'], 'without /proc', () => {
  test('ps gives this process, its parent and a steady start', async () => {
    const self = async () => (await fromPs()).find(({ pid }) => pid === process.pid);
    expect(await self()).toEqual({
      pid: process.pid,
      parent: process.ppid,
      started: expect.stringMatching(/\d\d:\d\d:\d\d \d{4}$/),
    });
  });
});
