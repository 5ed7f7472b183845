import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import { exitError, runProgram, type Exit } from '../transport/program.js';

const NEVER_CONNECTED = /^ssh: (connect to host|Could not resolve)|kex_exchange_identification|during banner exchange/m;
const TURNED_AWAY = /Host key verification failed|Permission denied \(|Too many authentication|Can't open user config/;

/** The remote side joins the arguments and hands them to a shell. Backslashes stay outside the quotes, for fish. */
const quoteForShell = (argument: string): string => `'${argument.replace(/['\\]/g, "'\\$&'")}'`;

/** ssh expands % in a path, and splits an option's value at spaces. */
const pathOption = (name: string, file: string): string[] => [
  '-o',
  `${name}=${JSON.stringify(file.replaceAll('%', '%%'))}`,
];

export const sshHost = (call: Call): string => call.fill.word(call.ssh.host ?? '{address}');

/** Runs a command on the call's server, whose host key must already be known. */
export async function runOverSsh(call: Call, templates: readonly string[]): Promise<Exit> {
  const { user, port, identity, known_hosts, config } = call.ssh;
  const options = ['BatchMode=yes', 'StrictHostKeyChecking=yes', 'ConnectTimeout=15', 'ServerAliveInterval=15'];
  const exit = await runProgram(call, [
    'ssh',
    '-T',
    ...[...options, 'LogLevel=ERROR'].flatMap((option) => ['-o', option]),
    ...(config ? ['-F', call.path(config)] : []),
    ...(user ? ['-l', call.fill.word(user)] : []),
    ...(port ? ['-p', String(port)] : []),
    ...(identity ? [...pathOption('IdentityFile', call.path(identity)), '-o', 'IdentitiesOnly=yes'] : []),
    ...(known_hosts ? pathOption('UserKnownHostsFile', call.path(known_hosts)) : []),
    '--',
    sshHost(call),
    call.fill.arguments(templates).map(quoteForShell).join(' '),
  ]);
  if (exit.code !== 255) return exit;
  if (NEVER_CONNECTED.test(exit.stderr)) throw exitError('ssh', exit, 'unavailable');
  if (TURNED_AWAY.test(exit.stderr)) throw exitError('ssh', exit, 'refused');
  throw new DriverError('timeout', `the connection was lost, and the command may have run. ${exit.stderr}`.trim());
}
