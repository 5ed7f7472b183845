import { UserError } from '../../model/user-error.js';
import { requireWithinLimit } from './inventory.js';

export type Variables = Record<string, unknown>;

interface Group {
  readonly parents: Set<string>;
  readonly variables: Variables;
}

interface Host {
  readonly groups: Set<string>;
  readonly variables: Variables;
}

const RANGE = /\[(\w*):(\w+)(?::(\d+))?\]/;

/** `web[01:20]`, `db-[a:f]` or `node[0:10:2]`. */
function expandPattern(pattern: string): string[] {
  const [written, begin, end, step = '1'] = RANGE.exec(pattern) ?? [];
  if (written === undefined) return [pattern];
  const isLetters = /^[a-z]{2}$/i.test(begin! + end!) && begin !== '';
  const [first, last] = isLetters ? [begin!.charCodeAt(0), end!.charCodeAt(0)] : [Number(begin), Number(end)];
  if (!(first <= last) || Number(step) === 0)
    throw new UserError(`"${written}" is not a range; write it like [01:20] or [a:f]`);
  const count = Math.floor((last - first) / Number(step)) + 1;
  const at = pattern.indexOf(written);
  const tails = expandPattern(pattern.slice(at + written.length));
  requireWithinLimit(count * tails.length);
  return Array.from({ length: count }, (_, index) => first + index * Number(step))
    .map((n) => (isLetters ? String.fromCharCode(n) : String(n).padStart(begin!.length, '0')))
    .flatMap((part) => tails.map((tail) => pattern.slice(0, at) + part + tail));
}

/** An Ansible inventory, whichever way it was written. */
export class AnsibleGroups {
  readonly groups = new Map<string, Group>();
  readonly hosts = new Map<string, Host>();
  private readonly ancestries = new Map<string, string[]>();
  private readonly depths = new Map<string, number>();

  group(name: string): Group {
    const parents = new Set(name === 'all' ? [] : ['all']);
    return this.groups.getOrInsertComputed(name, () => ({ parents, variables: {} }));
  }

  addHosts(pattern: string, group: string, variables: Variables): void {
    // A port may follow a name, but the end of a bare IPv6 address is no port.
    const withoutPort =
      /^\[([\da-f:.]+:[\da-f.]*:[\da-f:.]*)\]:\d+$/i.exec(pattern)?.[1] ??
      /^((?:[^:[]|\[[^\]]*\])+):\d+$/.exec(pattern)?.[1];
    this.group(group);
    for (const name of expandPattern(withoutPort ?? pattern)) {
      const host = this.hosts.getOrInsertComputed(name, () => ({ groups: new Set(), variables: {} }));
      host.groups.add(group);
      Object.assign(host.variables, variables);
    }
    requireWithinLimit(this.hosts.size);
  }

  /** The groups that hold this one, at any depth. */
  ancestorsOf(name: string, below: readonly string[] = []): string[] {
    if (below.includes(name))
      throw new UserError(`The group ${name} holds itself: ${[...below, name].reverse().join(' > ')}.`);
    if (!this.ancestries.has(name)) {
      const parents = [...this.group(name).parents];
      this.ancestries.set(name, [
        ...new Set(parents.flatMap((parent) => [parent, ...this.ancestorsOf(parent, [...below, name])])),
      ]);
      this.depths.set(name, Math.max(-1, ...parents.map((parent) => this.depths.get(parent)!)) + 1);
    }
    return this.ancestries.get(name)!;
  }

  /** In the order in which Ansible applies their variables: parents before children, then by name. */
  groupsOf(host: string): string[] {
    const all = new Set([...this.hosts.get(host)!.groups].flatMap((name) => [name, ...this.ancestorsOf(name)]));
    const priority = (name: string): number => Number(this.group(name).variables.ansible_group_priority ?? 1);
    return [...all].sort(
      (a, b) => this.depths.get(a)! - this.depths.get(b)! || priority(a) - priority(b) || (a < b ? -1 : 1),
    );
  }
}
