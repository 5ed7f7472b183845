import type { Task } from '../../knowledge/site/task.js';
import type { Call } from '../call.js';
import { headersFrom, probeConnection, urlFrom } from '../transport/http.js';
import { exitError, requirePrograms } from '../transport/program.js';
import { runOverSsh } from './ssh.js';

/** Reaches what a task would reach, without running it. */
export async function probeTask(task: Task, call: Call): Promise<string> {
  if ('http' in task) {
    await headersFrom(call, task.headers);
    return probeConnection(call, await urlFrom(call, task.http), task);
  }
  if ('command' in task) {
    await requirePrograms(call, [task.command], task.env);
    return `found ${task.command[0]}; it was not run`;
  }
  const exit = await runOverSsh(call, ['true']);
  if (exit.code !== 0) throw exitError('ssh', exit, 'failed');
  return `signed in; ${task.ssh[0]} was not run`;
}
