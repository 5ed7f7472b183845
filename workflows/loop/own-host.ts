import { hostname, networkInterfaces } from 'node:os';
import type { WholeSite } from './site.js';

function ownNames(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.filter(({ internal }) => !internal));
  return [hostname(), hostname().split('.')[0]!, ...addresses.map(({ address }) => address)];
}

/** The listed server that this machine is, by name, address or alias. A mere process on it is not the machine. */
export function findOwnHost(site: WholeSite, names: readonly string[] = ownNames()): string | undefined {
  const own = new Set(names.map((name) => name.toLowerCase()));
  for (const { name, address, aliases, power } of site.servers.values()) {
    if (power === undefined || power.driver === 'process') continue;
    const known = [name, name.split('.')[0]!, address ?? name, ...aliases];
    if (known.some((text) => own.has(text.replaceAll('{server}', name).toLowerCase()))) return name;
  }
  return undefined;
}
