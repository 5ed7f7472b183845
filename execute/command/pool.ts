import { z } from 'zod';
import { hashId } from '../../knowledge/model/hash.js';
import * as q from '../../knowledge/site/quantities.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { PoolMember, Target } from '../drivers.js';
import type { Pool } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PoolSettings } from '../settings/pool.js';
import { outputOf, requirePrograms } from '../transport/program.js';

const member = z.object({
  name: q.name,
  id: z.coerce.string().optional(),
  phase: z.enum(['pending', 'ready', 'leaving']).default('ready'),
  address: z.string().optional(),
  labels: z.record(z.string(), z.coerce.string()).optional(),
});

/** A JSON array; or a line for each member, either a JSON object or `NAME [PHASE [ADDRESS]]`. */
function parseMembers(printed: string): PoolMember[] {
  const parseLine = (line: string): unknown => {
    const [name, phase, address] = line.split(/\s+/);
    return line.startsWith('{') ? JSON.parse(line) : { name, phase, address };
  };
  const lines = printed.split('\n').map((line) => line.trim());
  try {
    const items: unknown = printed.startsWith('[') ? JSON.parse(printed) : lines.filter(Boolean).map(parseLine);
    return z
      .array(member)
      .parse(items)
      .map((item) => ({ ...item, id: item.id ?? item.name }));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const fault = issue
      ? `member ${Number(issue.path[0]) + 1}, ${String(issue.path[1])}: ${issue.message}`
      : 'bad JSON';
    throw new DriverError('refused', `"list" must print a line like "web1 ready 10.0.0.1" for each member (${fault})`);
  }
}

export function commandPool(settings: Of<PoolSettings, 'command'>, call: Call): Pool {
  const service = call.scope.service!;
  const list = async (): Promise<PoolMember[]> => parseMembers(await outputOf(call, settings.list, settings.env));
  const runFor = (command: readonly string[], server: Target, key: string): Promise<string> =>
    outputOf(call.within({ server, key }), command, settings.env);
  return {
    async observe() {
      const members = await list();
      return { desired: members.filter(({ phase }) => phase !== 'leaving').length, members };
    },
    async add(count, key) {
      // Names follow from the key, so a second attempt finds what the first one made.
      const existing = new Set((await list()).map(({ name }) => name));
      const keys = Array.from({ length: count }, (_, index) => hashId(key, index).slice(0, 10));
      const missing = keys.filter((own) => !existing.has(`${service}-${own}`));
      for (const own of missing) await runFor(settings.create, { name: `${service}-${own}`, service }, own);
      return missing.length > 0 ? 'changed' : 'unchanged';
    },
    async remove(members, key) {
      const names = new Set(members.map(({ name }) => name));
      const present = (await list()).filter(({ name, phase }) => names.has(name) && phase !== 'leaving');
      for (const member of present) await runFor(settings.delete, { name: member.name, service, member }, key);
      return present.length > 0 ? 'changed' : 'unchanged';
    },
    probe: () => requirePrograms(call, [settings.create, settings.delete]),
  };
}
