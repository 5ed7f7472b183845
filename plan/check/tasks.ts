import type { Task } from '../../knowledge/site/task.js';
import { placeholdersIn } from '../dsl/names.js';
import type { Operation } from '../dsl/operation.js';
import type { Names } from './names.js';
import type { KeyFault } from './targets.js';

const OF_A_SERVER = /\{(server|address|id|labels\.[\w./-]+)\}/;
/** What may stand before the program that does the work. */
const PREAMBLE = /^(.*\/)?(sudo|doas|env|exec|nohup|nice|timeout|xargs|(ba|da|z)?sh)$|^-|^\w+=|^\d+\w?$/;

/** Whether a sender of telemetry, or whoever runs the operation, writes this value freely. */
const isOpenTo =
  ({ parameters }: Operation) =>
  (name: string): boolean => {
    const [root, field = ''] = name.split('.');
    return root === 'finding' || (root === 'parameters' && parameters[field]?.choices === undefined);
  };

export function* taskFaults(names: Names, operation: Operation, task: Task, hasServers: boolean): Generator<KeyFault> {
  const key = 'ssh' in task ? 'ssh' : 'command' in task ? 'command' : 'http';
  const text = JSON.stringify(task);
  yield [key, names.template(text)];
  if (!hasServers && ('ssh' in task || OF_A_SERVER.test(text))) yield [key, 'this needs a server; add "on"'];

  if ('http' in task) {
    const host = typeof task.http === 'string' ? /^[^/?#]*(\/\/[^/?#]*)?/.exec(task.http)![0] : '';
    if (placeholdersIn(host).some(isOpenTo(operation)))
      yield [key, 'a value may not choose the host; add "on" and write {address}, or give the parameter "choices"'];
    return;
  }
  const command = 'ssh' in task ? task.ssh : task.command;
  const [program = ''] = (command.find((word) => !PREAMBLE.test(word)) ?? '').split(' ');
  if (/\{(finding|parameters)\./.test(command[0] + program))
    yield [key, 'a value may not choose the program; pass it as an argument'];
  if (hasServers && 'command' in task && !/^\.\.?\//.test(command[0]!) && !OF_A_SERVER.test(text)) {
    const advice = 'name the server with {server}, or write "ssh" without "env" to run it there';
    yield [key, `with "env" this would run on Headroom's own machine; ${advice}`];
  }
}
