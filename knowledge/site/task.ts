import { z } from 'zod';
import * as q from './quantities.js';
import { textOrSecret } from './secret.js';

/** A program and its arguments. It is never shell text. */
export const argumentList = z
  .array(z.string(), {
    error: (issue) =>
      issue.input === undefined ? undefined : 'a command is a list of arguments; write it like [systemctl, stop, shop]',
  })
  .min(1, 'the command is empty; name a program');

export const environment = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'this is not the name of a variable; use letters, digits and _'),
  textOrSecret,
);

export const httpHeaders = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'this is not the name of a header; write it like X-Api-Key'),
  textOrSecret,
);

const timeout = q.positiveDuration.optional();

/** The keys of each kind of task, for a schema that adds its own. */
export const taskKeys = {
  command: { command: argumentList, env: environment.optional(), timeout },
  ssh: { ssh: argumentList, timeout },
  http: {
    http: textOrSecret,
    method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']).optional(),
    headers: httpHeaders.optional(),
    body: z.string().optional(),
    /** A PEM file of authorities to trust. */
    ca: z.string().optional(),
    timeout,
  },
};

/** Something to run: a program in the site's folder, a program on the server, or a request. */
export const task = z.union([
  z.strictObject(taskKeys.command),
  z.strictObject(taskKeys.ssh),
  z.strictObject(taskKeys.http),
]);
export type Task = z.output<typeof task>;
