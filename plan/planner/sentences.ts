import { formatBytes, formatCount, formatDuration, formatNames } from '../../knowledge/model/format.js';
import type { Effect, SettingChange, Step, TaskCall } from '../../knowledge/model/plan.js';
import { PLACEHOLDER } from '../dsl/names.js';

export interface Subject {
  readonly service?: string;
  readonly servers: readonly string[];
}

/** Sizes are shown in the units that they were most likely written in. */
function formatSetting(field: string, value: string | number | null): string {
  if (value === null) return 'a value that is not known';
  if (field !== 'memory' || typeof value !== 'number') return String(value);
  if (value % 2 ** 28 === 0 && value >= 2 ** 30) return `${value / 2 ** 30} GiB`;
  return value % 2 ** 20 === 0 ? `${value / 2 ** 20} MiB` : formatBytes(value);
}

const describeChanges = (changes: readonly SettingChange[]): string =>
  formatNames(
    changes.map(({ field, from, to }) => `${field} from ${formatSetting(field, from)} to ${formatSetting(field, to)}`),
    20,
  );

/** The approver sees the values that will be used. A secret shows only as its name. */
function describeTask({ task, values }: TaskCall, servers: readonly string[]): string {
  const filled = (text: string): string =>
    text.replace(PLACEHOLDER, (written, name: string) => values[name] ?? written);
  const words = (list: readonly string[]): string =>
    list
      .map(filled)
      .map((word) => (/^[^\s"]+$/.test(word) ? word : JSON.stringify(word)))
      .join(' ');
  const each = servers.length > 0 ? ` for ${formatNames(servers)}` : '';
  if ('ssh' in task) return `${words(task.ssh)} on ${formatNames(servers)}`;
  if ('command' in task) return `${words(task.command)} in the site's folder${each}`;
  return `a request to ${typeof task.http === 'string' ? filled(task.http) : `the secret URL ${Object.values(task.http)[0]}`}${each}`;
}

export function describeStep(effect: Effect, { service, servers }: Subject): string {
  const names = formatNames(servers);
  switch (effect.action) {
    case 'turn-on':
      return `Turn on ${names}.`;
    case 'turn-off':
      return `Turn off ${names}.`;
    case 'join':
      return `Send traffic to ${names}.`;
    case 'drain':
      return `Drain ${names}.`;
    case 'restart':
      return `Restart ${names}.`;
    case 'provision':
      if (effect.floor !== undefined) return `Raise the floor of ${service} to ${formatCount(effect.floor, 'member')}.`;
      return `Add ${formatCount(effect.count, 'member')} to ${service}.`;
    case 'deprovision':
      if (effect.floor !== undefined) return `Lower the floor of ${service} to ${formatCount(effect.floor, 'member')}.`;
      return `Remove ${names} from ${service}.`;
    case 'reconfigure':
      return `Change ${describeChanges(effect.changes)} on ${servers.length > 0 ? names : `the pool of ${service}`}.`;
    case 'run':
      return `Run ${describeTask(effect, servers)}.`;
    case 'verify':
      if (effect.check === 'task') return `Verify with ${describeTask(effect, servers)}.`;
      return effect.check === 'ready'
        ? `Verify that ${names} ${servers.length === 1 ? 'is' : 'are'} ready.`
        : 'Verify that the finding has closed.';
    case 'wait':
      return `Wait ${formatDuration(effect.durationMs)}.`;
    case 'notify':
      return `Tell ${formatNames(effect.to)}: ${effect.message}`;
    default:
      return effect satisfies never;
  }
}

const inverses = { 'turn-on': 'turn-off', 'turn-off': 'turn-on', join: 'drain', drain: 'join' } as const;

export function describeUndo(effect: Effect, subject: Subject): string | undefined {
  if (effect.action in inverses)
    return describeStep({ action: inverses[effect.action as keyof typeof inverses] }, subject);
  if ('floor' in effect && effect.floor !== undefined) return `Put the floor of ${subject.service} back.`;
  if (effect.action === 'provision') return `Remove the new members from ${subject.service}.`;
  if (effect.action !== 'reconfigure') return undefined;
  const changes = effect.changes.flatMap(({ field, from, to }) => (from === null ? [] : { field, from: to, to: from }));
  return changes.length > 0 ? describeStep({ action: 'reconfigure', changes }, subject) : undefined;
}

/** The plan in a line: batches are put together, and drains and joins that only serve another step are left out. */
export function summarize(steps: readonly Step[]): string {
  const has = (...actions: Step['action'][]): boolean => steps.some(({ action }) => actions.includes(action));
  const minor = new Set<Step['action']>(['wait', 'verify', 'notify']);
  if (has('turn-off', 'restart', 'deprovision', 'run', 'reconfigure')) minor.add('drain');
  if (has('turn-on', 'restart', 'run', 'reconfigure')) minor.add('join');
  const major = steps.filter(({ action }) => !minor.has(action));
  const merged = new Map<string, { step: Step; servers: Set<string> }>();
  for (const step of major.length > 0 ? major : steps) {
    const key =
      step.servers.length > 0 ? `${step.action} ${'task' in step ? JSON.stringify(step.task) : ''}` : step.text;
    if (!merged.has(key)) merged.set(key, { step, servers: new Set() });
    for (const server of step.servers) merged.get(key)!.servers.add(server);
  }
  return Array.from(merged.values(), ({ step, servers }) =>
    describeStep(step, { service: step.service, servers: [...servers] }),
  ).join(' ');
}
