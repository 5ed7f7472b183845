import { text } from 'node:stream/consumers';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import { oneAtATime } from '../one-at-a-time.js';
import { openSocket, parseEndpoint } from '../transport/socket.js';

export interface ServerRow {
  /** The bits of `srv_admin_state`. */
  readonly admin: number;
  readonly isUp: boolean;
  readonly active: number;
}

export interface BackendReading {
  readonly pid: number;
  readonly uptimeMs: number;
  readonly servers: ReadonlyMap<string, ServerRow>;
}

/** A space or a semicolon would start another argument or command. */
export function identifier(name: string): string {
  if (/^[\w.:-]+$/.test(name)) return name;
  throw new DriverError('refused', `${JSON.stringify(name)} is not a name that HAProxy allows`);
}

const STALL_MS = 30_000;

async function converse(
  call: Call,
  address: string,
  commands: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  signal.throwIfAborted();
  const socket = await openSocket(parseEndpoint(address) ?? { path: call.path(address) }, signal);
  socket.write(`${commands.join('; ')}\n`);
  return (await text(socket)).trim();
}

/** Sends commands on one line, so that one process runs them all. By default HAProxy takes only ten such connections. */
export function ask(call: Call, address: string, ...commands: string[]): Promise<string> {
  return oneAtATime(call.path(address), () => converse(call, address, commands, call.signal));
}

/** The rows under the heading `# FIRST…`. Columns differ between versions, so they are found by name. */
function tableIn(reply: string, first: string, separator: string): ((column: string) => string)[] {
  const start = reply.indexOf(`# ${first}`);
  if (start < 0) throw new DriverError('unavailable', 'the answer was cut short');
  const [heading, ...lines] = reply
    .slice(start + 2)
    .split('\n\n', 1)[0]!
    .split('\n');
  const columns = new Map(heading!.split(separator).map((name, index) => [name, index]));
  return lines.map((line) => line.split(separator)).map((cells) => (column) => cells[columns.get(column)!]!);
}

function parseBackend(reply: string, address: string, backend: string): BackendReading {
  if (reply.startsWith("Can't find backend")) throw new DriverError('refused', `there is no backend "${backend}"`);
  const info = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(reply)?.[1]);
  if (Number.isNaN(info('Pid'))) {
    const said = JSON.stringify(reply.slice(0, 100));
    throw new DriverError(
      reply ? 'refused' : 'unavailable',
      `${address} answered ${said}; it must be a "stats socket"`,
    );
  }
  const sessions = new Map(
    tableIn(reply, 'pxname', ',').map((cell) => [cell('svname'), Number(cell('scur')) + Number(cell('qcur'))]),
  );
  const rows = tableIn(reply, 'be_id', ' ').map((cell): [string, ServerRow] => [
    cell('srv_name'),
    {
      admin: Number(cell('srv_admin_state')),
      isUp: ['1', '2'].includes(cell('srv_op_state')) && cell('srv_uweight') !== '0',
      active: sessions.get(cell('srv_name')) ?? 0,
    },
  ]);
  return { pid: info('Pid'), uptimeMs: info('Uptime_sec') * 1000, servers: new Map(rows) };
}

const queuedReadings = new Map<string, Promise<BackendReading>>();

/** A reading covers every server, so callers share one that has not yet begun. None is given an older one. */
export function readBackend(call: Call, address: string, backend: string): Promise<BackendReading> {
  const key = `${call.path(address)} ${backend}`;
  const read = async (): Promise<BackendReading> => {
    queuedReadings.delete(key);
    const commands = [`show servers state ${backend}`, `show stat ${backend} 4 -1`, 'show info'];
    // It has its own limit, since one caller's giving up must not fail the others.
    const stall = AbortSignal.timeout(STALL_MS);
    const reply = await converse(call, address, commands, stall).catch((error: unknown) => {
      throw stall.aborted ? new DriverError('unavailable', `${address} did not answer in ${STALL_MS / 1000} s`) : error;
    });
    return parseBackend(reply, address, backend);
  };
  return queuedReadings.getOrInsertComputed(key, () => oneAtATime(call.path(address), read));
}
