import { formatNames } from '../../model/format.js';
import { UserError } from '../../model/user-error.js';
import * as q from '../../site/quantities.js';
import { inNaturalOrder } from '../../site/ranges.js';
import type { ImportedServer } from './inventory.js';

export const IMPORT_HEADING =
  '# Written by "headroom import", which replaces it. Keep your own settings in other files.';

const sizeUnits = [
  ['GiB', 2 ** 30],
  ['GB', 1e9],
  ['MiB', 2 ** 20],
  ['MB', 1e6],
] as const;

function exactSize(bytes: number): string {
  const [unit, size] = sizeUnits.find(([, size]) => bytes % size === 0) ?? ['B', 1];
  return `${Math.round(bytes / size)} ${unit}`;
}

/** A site reads every scalar as text, so only punctuation and null need quotes. JSON's strings are also YAML's. */
const scalar = (text: string): string => (/^(?!null$)\w([\w./ -]*\w)?$/i.test(text) ? text : JSON.stringify(text));
const mapping = (entries: readonly (readonly [string, string])[]): string =>
  `{ ${entries.map(([key, value]) => `${scalar(key)}: ${value}`).join(', ')} }`;

function settingsOf(server: ImportedServer): string {
  const { name, service, address, cores, memory, aliases = [] } = server;
  const labels = Object.keys(server.labels)
    .sort()
    .map((key) => [key, scalar(server.labels[key]!)] as const);
  const settings = {
    service: scalar(service),
    address: address && address !== name && scalar(address),
    cores: cores && String(cores),
    memory: memory && exactSize(memory),
    protected: server.protected && 'true',
    aliases: aliases.length > 0 && `[${aliases.map(scalar).join(', ')}]`,
    labels: labels.length > 0 && mapping(labels),
  };
  return mapping(Object.entries(settings).flatMap(([key, value]) => (value ? [[key, value] as const] : [])));
}

/** "shop" and "Shop" would be two services, each with a part of the servers. */
function requireOneSpelling(names: Iterable<string>): void {
  const seen = new Map<string, string>();
  for (const name of names) {
    const plain = name.normalize('NFKC').toLowerCase().replace(/\.$/, '');
    if (seen.has(plain)) {
      throw new UserError(
        `${JSON.stringify(seen.get(plain))} and ${JSON.stringify(name)} look like one name; spell it one way.`,
      );
    }
    seen.set(plain, name);
  }
}

function requireUsable(servers: readonly ImportedServer[]): void {
  if (servers.length === 0) throw new UserError('There is no server to import.', 'missing');
  for (const kind of ['name', 'service'] as const) {
    const distinct = new Set(servers.map((server) => server[kind]));
    requireOneSpelling(distinct);
    const bad = [...distinct].filter((name) => !q.name.safeParse(name).success);
    if (bad.length === 0) continue;
    const names = formatNames(bad.map((name) => JSON.stringify(name)));
    throw new UserError(
      `A server's ${kind} starts with a letter or digit, and has only letters, digits and _ . : @ / -; correct ${names}.`,
    );
  }
  const bad = servers.find(({ cores = 1 }) => !(cores > 0));
  if (bad) throw new UserError(`${bad.name} has ${bad.cores} cores; give a number above zero, or none.`);
}

/** Neighbours that are alike share an entry, such as `web[01-40]`. */
function entriesOf(settings: ReadonlyMap<string, string>): string[] {
  const runs: { head: string; first: string; last: string; tail: string; text: string }[] = [];
  for (const name of inNaturalOrder(settings.keys())) {
    const [, head = name, digits = '', tail = ''] = /^(.*\D|)(\d{1,9})(\D*)$/.exec(name) ?? [];
    const [run, text] = [runs.at(-1), settings.get(name)!];
    const follows = run?.first && digits === String(Number(run.last) + 1).padStart(run.first.length, '0');
    if (follows && run.head === head && run.tail === tail && run.text === text) run.last = digits;
    else runs.push({ head, first: digits, last: digits, tail, text });
  }
  return runs.map(
    ({ head, first, last, tail, text }) =>
      `  ${scalar(head + (first === last ? first : `[${first}-${last}]`) + tail)}: ${text}`,
  );
}

/** A site file that is valid alone, and merges with the files that say more of the same services and servers. */
export function siteYaml(servers: readonly ImportedServer[]): string {
  requireUsable(servers);
  const settings = new Map<string, string>();
  for (const server of servers) {
    const text = settingsOf(server);
    if ((settings.get(server.name) ?? text) !== text) {
      throw new UserError(`${server.name} is listed twice, with different details; rename one, or leave it out.`);
    }
    settings.set(server.name, text);
  }
  const services = inNaturalOrder(new Set(servers.map(({ service }) => service))).map(
    (name) => `  ${scalar(name)}: {}`,
  );
  return [IMPORT_HEADING, 'services:', ...services, '', 'servers:', ...entriesOf(settings), ''].join('\n');
}
