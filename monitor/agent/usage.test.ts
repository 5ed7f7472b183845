import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { processSampler } from './usage.js';

// Each child spends 0.4 CPU-seconds in all, says so, and ends at the next line of input.
const child =
  'while (process.cpuUsage().user + process.cpuUsage().system < 4e5); console.log(); fs.readSync(0, Buffer.alloc(1))';
const parent = 'echo; while read line; do "$0" -e "$1"; echo; done';

test.runIf(process.platform === 'linux')("a child's CPU counts once, whether or not a sample sees it", async () => {
  const shell = spawn('sh', ['-c', parent, process.execPath, child], { stdio: ['pipe', 'pipe', 'inherit'] });
  let seconds = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => 1000 * seconds);
  onTestFinished(() => (clock.mockRestore(), void shell.stdin.end()));
  const step = () => (shell.stdin.write('\n'), once(shell.stdout, 'data'));
  await once(shell.stdout, 'data');
  const pidFile = path.join(scratchFolder({ pid: String(shell.pid) }), 'pid');
  const sample = processSampler({ names: [], pidFiles: [pidFile], cores: 1 });
  const spent = async () => ((seconds += 100), (await sample()).cpu);

  expect(await spent()).toBeUndefined();
  await step();
  await step();
  expect(await spent()).toBeGreaterThan(0.35);
  await step();
  expect(await spent()).toBeGreaterThan(0.35);
  await step();
  expect(await spent()).toBeLessThan(0.3);
});
