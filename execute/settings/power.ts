import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { argumentList, environment, task } from '../../knowledge/site/task.js';
import { awsKeys, driver, loginKeys, port, tlsKeys, url } from './common.js';

export const powerSettings = z.discriminatedUnion('driver', [
  driver('command', {
    status: argumentList,
    turn_on: argumentList,
    turn_off: argumentList,
    watts: argumentList.optional(),
    env: environment.optional(),
  }),
  driver('process', {
    command: argumentList,
    env: environment.optional(),
    cwd: z.string().optional(),
    pid_file: z.string().default('.headroom/processes/{server}.pid'),
    log: z.string().default('.headroom/processes/{server}.log'),
    stop_signal: z.enum(['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP', 'SIGUSR1', 'SIGUSR2']).default('SIGTERM'),
    dies_with_headroom: q.flag.default(false),
  }),
  driver('redfish', { url, ...loginKeys, ...tlsKeys, system: z.string().optional() }),
  driver('ipmi', { host: z.string(), port: port.default(623), ...loginKeys, cipher_suite: q.count.optional() }),
  driver('wake-on-lan', {
    mac: z.string(),
    broadcast: z.string(),
    port: port.default(9),
    shutdown: task.default({ ssh: ['sudo', '-n', 'shutdown', '-h', 'now'] }),
    /** A port that answers while the server is on; by default, that of SSH. */
    status_port: port.optional(),
  }),
  driver('libvirt', { uri: z.string().default('qemu:///system'), domain: z.string().default('{server}') }),
  driver('ec2', { ...awsKeys, instance: z.string().optional(), erase_instance_storage: q.flag.default(false) }),
]);
export type PowerSettings = z.output<typeof powerSettings>;

export function macBytes(text: string): Buffer | undefined {
  const digits = text.replace(/[:.-]/g, '');
  return /^[\da-f]{12}$/i.test(digits) ? Buffer.from(digits, 'hex') : undefined;
}
