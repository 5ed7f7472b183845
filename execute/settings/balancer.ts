import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { argumentList, environment } from '../../knowledge/site/task.js';
import { driver, kubernetesKeys, port, url } from './common.js';

export const balancerSettings = z.discriminatedUnion('driver', [
  driver('haproxy', {
    /** `host:port`, or the path of a socket. */
    address: z.string(),
    backend: z.string(),
    server: z.string().default('{server}'),
    /** With a port, a server that the backend lacks is added to it. */
    port: port.optional(),
    /** How long a request may last. After a reload, those that the old process holds cannot be counted. */
    drain_time: q.duration.default(60_000),
  }),
  driver('nginx', {
    /** The file of `server` lines that the upstream includes. */
    file: z.string(),
    server: z.string(),
    nginx: argumentList.default(['nginx']),
    /** How long a request may last, where nginx's old workers cannot be watched. */
    drain_time: q.duration.default(60_000),
    pid_file: z.string().optional(),
  }),
  driver('kubernetes-node', { ...kubernetesKeys, node: z.string().default('{server}') }),
  driver('command', { status: argumentList, join: argumentList, drain: argumentList, env: environment.optional() }),
  driver('demo', { url }),
]);
export type BalancerSettings = z.output<typeof balancerSettings>;
