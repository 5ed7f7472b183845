import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { headroom } from '../../testing/cli.js';
import { exampleSite, scratchFolder } from '../../testing/files.js';

test('init writes a site whose own test passes, and never overwrites one', async () => {
  const folder = path.join(scratchFolder(), 'new', 'site');
  expect((await headroom(['init', folder])).exitCode).toBe(0);
  expect(JSON.parse(readFileSync(path.join(folder, 'headroom.schema.json'), 'utf8')).properties).toHaveProperty(
    'operations',
  );
  expect(await headroom(['test', folder])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('1 test: 1 passed'),
  });
  expect(await headroom(['init', folder])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('already holds'),
  });
});

test('check prints each fault with its place, and exits 1', async () => {
  const folder = scratchFolder({ 'site.yaml': 'services:\n  shop:\n    min_server: 2\n    interval: 10\n' });
  const { exitCode, stdout } = await headroom(['check', '.'], { cwd: folder });
  expect(exitCode).toBe(1);
  expect(stdout.split('\n')).toEqual([
    'site.yaml:3:5: unknown key "min_server"; did you mean "min_servers"?',
    expect.stringMatching(/^site\.yaml:4:5: "10" is not a duration/),
  ]);
});

test('check --connect reports a driver that does not answer', async () => {
  const power = (program) =>
    `{ service: shop, power: { driver: command, status: [${program}], turn_on: ["true"], turn_off: ["true"] } }`;
  const folder = scratchFolder({
    'site.yaml': `services: { shop: {} }\nservers: { web1: ${power('echo, on')}, web2: ${power('./absent')} }`,
  });
  const { exitCode, stdout } = await headroom(['check', folder, '--connect', '--format', 'json']);
  expect(exitCode).toBe(1);
  expect(
    JSON.parse(stdout)
      .map(({ result }) => result)
      .sort(),
  ).toEqual(['failed', 'ok']);
});

test('schedule prints the firings in [from, to)', async () => {
  const span = ['--from', '2027-01-08T14:00:00Z', '--to', '2027-01-11T23:00:00Z'];
  const { stdout } = await headroom(['schedule', exampleSite('green-office'), ...span, '--format', 'jsonl']);
  expect(stdout.split('\n').map((line) => JSON.parse(line))).toEqual([
    { time: '2027-01-08T14:00:00.000Z', operation: 'files-night' },
    { time: '2027-01-11T21:00:00.000Z', operation: 'files-morning' },
  ]);
});

test('test reads recorded samples, and exits 1 when an expectation fails', async () => {
  const rows = Array.from({ length: 12 }, (_, index) => `${1_800_000_000 + index * 10},web1,250`);
  const scenario = (kind) =>
    `  ${kind}: { samples: load.csv, timeline: [{ at: 90s, expect: { findings: { kind: ${kind} } } }] }\n`;
  const folder = scratchFolder({
    'site.yaml':
      'services: { shop: { design: { transactions_per_server: 100 } } }\nservers: { web1: { service: shop } }',
    'tests/load.csv': ['time,server,transactions', ...rows].join('\n'),
    'tests/load.test.yaml': `tests:\n${scenario('shortage')}${scenario('leak')}`,
  });
  const { exitCode, stdout } = await headroom(['test', folder, '--format', 'json']);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject([
    { test: 'shortage', result: 'passed' },
    { test: 'leak', result: 'failed', failures: [expect.stringMatching(/load\.test\.yaml:3:/)] },
  ]);
});
