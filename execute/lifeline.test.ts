import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { builtModule } from '../testing/cli.js';
import { startProgram } from '../testing/programs.js';
import { waitFor } from '../testing/wait.js';
import { spawnTied } from './lifeline.js';
import { startOf } from './process/table.js';

test("the pid, the arguments and the exit code are the program's own", async () => {
  const child = spawnTied('sh', ['-c', 'echo "$$ $1"; exit 7', 'sh', 'a "b" $c']);
  const [printed, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  expect([printed, code]).toEqual([`${child.pid} a "b" $c\n`, 7]);
});

test('after kill -9, a program that ignores SIGTERM ends, and so does its child', async () => {
  const script = `
    import { spawnTied } from ${builtModule('execute/lifeline.js')};
    spawnTied('sh', ['-c', 'trap "" TERM; sleep 100 & echo $$ $!; wait'], { graceSeconds: 1 }).stdout.pipe(process.stdout);`;
  const parent = startProgram(process.execPath, ['--input-type=module', '-e', script]);
  const pids = (await waitFor('the pids', () => parent.output().match(/^\d+ \d+/)))[0].split(' ').map(Number);
  const living = async () => (await Promise.all(pids.map(startOf))).filter(Boolean).length;
  expect(await living()).toBe(2);
  await parent.stop('SIGKILL');
  await waitFor('both to end', async () => (await living()) === 0, 30_000);
});
