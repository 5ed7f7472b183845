import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { formatCount, formatNames } from '../../model/format.js';
import { messageOf, UserError } from '../../model/user-error.js';
import { isMapping } from '../../site/documents.js';
import { suggest } from '../../site/suggest.js';
import type { AnsibleGroups, Variables } from './ansible-groups.js';
import { parseAnsibleYaml, parseIniInventory, parseYamlInventory } from './ansible-syntax.js';
import { soundsSecret, type ImportedServer, type Inventory } from './inventory.js';

export interface AnsibleOptions {
  /** The groups that are services. */
  readonly services?: readonly string[];
  /** The variables that become labels. */
  readonly labels?: readonly string[];
}

const MAX_FILE_BYTES = 20_000_000;
const VARIABLES_FILE = /^[^.]+$|\.(ya?ml|json)$/;
const BUILT_IN_GROUPS = ['all', 'ungrouped'];
const isVault = (text: string): boolean => text.startsWith('$ANSIBLE_VAULT');

function readText(file: string): string {
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error(`it is over ${MAX_FILE_BYTES / 1e6} MB`);
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    throw new UserError(`${file} cannot be read: ${messageOf(error)}.`);
  }
}

function parseInventory(file: string): AnsibleGroups {
  const text = readText(file);
  if (isVault(text)) throw new UserError(`${file} is encrypted; import what "ansible-vault view" prints for it.`);
  // An inventory is often called just "hosts", whichever its syntax.
  const isYaml = /\.(ya?ml|json)$/i.test(file) || /^(---|\{|[\w-]+:\s*(#.*)?$)/m.test(text);
  return isYaml ? parseYamlInventory(file, text) : parseIniInventory(file, text);
}

/** For `group_vars` or `host_vars`: the variables in `NAME`, `NAME.yml` or the files under `NAME/`. */
function variablesIn(folder: string): (name: string) => Variables {
  const present = new Set(statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : []);
  const known = new Map<string, Variables>();
  function read(file: string): Variables {
    if (!statSync(file, { throwIfNoEntry: false })?.isDirectory()) {
      const variables = parseAnsibleYaml(file, readText(file));
      return isMapping(variables) ? variables : {};
    }
    const inner = readdirSync(file).filter((name) => !/^\.|~$/.test(name) && VARIABLES_FILE.test(name));
    return Object.assign({}, ...inner.sort().map((name) => read(path.join(file, name))));
  }
  return (name) => {
    const found = ['', '.yml', '.yaml', '.json'].map((suffix) => name + suffix).find((file) => present.has(file));
    return found === undefined ? {} : known.getOrInsertComputed(name, () => read(path.join(folder, found)));
  };
}

/** A plain value, with templates such as `{{ inventory_hostname }}` filled in where they only name another. */
function textOf(host: string, variables: Variables, name: string, depth = 0): string | undefined {
  const value = Object.hasOwn(variables, name) ? (variables[name] ?? undefined) : undefined;
  if (value === undefined) return undefined;
  const refusal = (why: string): UserError =>
    new UserError(`The variable ${name} of ${host} ${why}; give it a plain value.`);
  if (typeof value !== 'string') throw refusal('is a list or a mapping');
  if (isVault(value)) throw refusal('is encrypted');
  const text = value.replace(/\{\{\s*(\w+)\s*\}\}/g, (written, other: string) =>
    depth < 8 && !soundsSecret(other) ? (textOf(host, variables, other, depth + 1) ?? written) : written,
  );
  if (/\{\{|\{%/.test(text)) throw refusal('is a template that only Ansible can fill');
  return text || undefined;
}

function candidateServices(
  inventory: AnsibleGroups,
  groups: readonly string[],
  services: readonly string[] | undefined,
): string[] {
  const named = groups.filter((group) => services?.includes(group) ?? !BUILT_IN_GROUPS.includes(group));
  return named.filter((group) => !named.some((other) => inventory.ancestorsOf(other).includes(group)));
}

export function importAnsible(file: string, { services, labels = [] }: AnsibleOptions = {}): Inventory {
  const secret = labels.find(soundsSecret);
  if (secret) throw new UserError(`--label ${secret} sounds like a secret, and a site holds none; leave it out.`);
  const inventory = parseInventory(file);
  const [groupFiles, hostFiles] = ['group_vars', 'host_vars'].map((name) =>
    variablesIn(path.join(path.dirname(file), name)),
  );
  const servers: ImportedServer[] = [];
  const [homeless, torn]: [string[], string[]] = [[], []];

  for (const [name, host] of inventory.hosts) {
    const groups = inventory.groupsOf(name);
    const variables: Variables = Object.assign(
      { inventory_hostname: name, inventory_hostname_short: name.split('.')[0] },
      ...groups.map((group) => inventory.group(group).variables),
      ...groups.map(groupFiles!),
      host.variables,
      hostFiles!(name),
    );
    const text = (variable: string): string | undefined => textOf(name, variables, variable);
    const stated = text('headroom_service');
    const fitting = stated
      ? [stated].filter((one) => services?.includes(one) ?? true)
      : candidateServices(inventory, groups, services);
    if (fitting.length === 0) homeless.push(name);
    else if (fitting.length > 1) torn.push(`${name} (${fitting.join(', ')})`);
    else {
      const own = Object.fromEntries(labels.flatMap((label) => (text(label) ? [[label, text(label)!]] : [])));
      servers.push({
        name,
        service: fitting[0]!,
        address: text('ansible_host') ?? text('ansible_ssh_host'),
        labels: own,
      });
    }
  }

  const unknown = services?.find(
    (name) => !inventory.groups.has(name) && !servers.some(({ service }) => service === name),
  );
  if (unknown)
    throw new UserError(`${file} has no group "${unknown}"; ${suggest(unknown, [...inventory.groups.keys()])}`);
  if (torn.length > 0) {
    const advice = 'name the groups that are services with --service, or set headroom_service';
    throw new UserError(`A server belongs to one service, but several groups hold ${formatNames(torn)}; ${advice}.`);
  }
  const unused = labels.filter((label) => !servers.some((server) => Object.hasOwn(server.labels, label)));
  const notes = [
    ...(homeless.length > 0
      ? [`Left out ${formatCount(homeless.length, 'host')} with no service: ${formatNames(homeless)}.`]
      : []),
    ...unused.map((label) => `No host has the variable ${label}.`),
  ];
  return { servers, notes };
}
