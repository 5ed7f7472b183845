import type { Task } from '../../knowledge/site/task.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Runner } from '../ports.js';
import type { ReadySettings } from '../site.js';
import { headersFrom, isSuccess, send, statusError, urlFrom } from '../transport/http.js';
import { exitError, runProgram, type Exit } from '../transport/program.js';
import { tryEndpoint } from '../transport/socket.js';
import { runOverSsh } from './ssh.js';

const KEPT_OUTPUT = 4000;

function outputOf(program: string, exit: Exit): string {
  // A program that was killed may have done any part of its work.
  if (exit.code !== 0) throw exitError(program, exit, exit.code === null ? 'timeout' : 'failed');
  return exit.stdout + exit.stderr;
}

function escaperFor(contentType: string): (value: string) => string {
  if (contentType.includes('json')) return (value) => JSON.stringify(value).slice(1, -1);
  if (contentType.includes('x-www-form-urlencoded')) return encodeURIComponent;
  if (/xml|html/.test(contentType)) return (value) => value.replace(/[<>&"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return (value) => value;
}

async function request(task: Extract<Task, { http: unknown }>, call: Call): Promise<string> {
  const { key } = call.scope;
  const isJson = /^\s*(\[|\{\s*["}])/.test(task.body ?? '');
  const headers: Record<string, string> = {
    ...(task.body !== undefined && { 'content-type': isJson ? 'application/json' : 'text/plain; charset=utf-8' }),
    ...(key && { 'idempotency-key': encodeURI(key) }),
    ...(await headersFrom(call, task.headers)),
  };
  const outgoing = {
    ...task,
    url: await urlFrom(call, task.http),
    method: task.method ?? (task.body === undefined ? 'GET' : 'POST'),
    headers,
    body: task.body && call.fill.text(task.body, escaperFor(headers['content-type']!)),
  };
  const reply = await send(call, outgoing);
  if (!isSuccess(reply)) throw new DriverError('failed', statusError(outgoing, reply).message);
  return reply.text;
}

async function perform(task: Task | ReadySettings, call: Call): Promise<string> {
  if ('http' in task) return request(task, call);
  if ('ssh' in task) return outputOf(task.ssh[0]!, await runOverSsh(call, task.ssh));
  if ('command' in task) {
    return outputOf(task.command[0]!, await runProgram(call, call.fill.arguments(task.command), task.env));
  }
  await tryEndpoint(call.fill.endpoint(task.tcp), call.signal);
  return '';
}

export function runner(task: Task | ReadySettings, call: Call): Runner {
  // Scrubbed before it is cut, or the cut could leave half a secret.
  return {
    run: async () => ({
      output: call.secrets
        .scrub(await perform(task, call))
        .trim()
        .slice(-KEPT_OUTPUT),
    }),
  };
}
