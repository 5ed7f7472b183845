import { isIPv4 } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import type { WholeSite } from './site.js';

function ownNames(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.filter(({ internal }) => !internal));
  return [hostname(), hostname().split('.')[0]!, ...addresses.map(({ address }) => address)];
}

/**
 * The listed server that this machine is, by name, address or alias; a mere process on it is not the machine. If it is
 * none of them, its address, by which it would be known as a member of a pool.
 */
export function findOwnHost(site: WholeSite, names: readonly string[] = ownNames()): string | undefined {
  const own = new Set(names.map((name) => name.toLowerCase()));
  const isOwn = (text: string): boolean => own.has(text.toLowerCase());
  const machines = [...site.servers.values()].filter(({ power }) => power !== undefined && power.driver !== 'process');
  // Servers in different domains may share a short name, so that comes last.
  const listed =
    machines.find(({ name, address = name, aliases }) => [name, address, ...aliases].some(isOwn)) ??
    machines.find(({ name }) => isOwn(name.split('.')[0]!));
  return listed?.name ?? ([...site.services.values()].some(({ pool }) => pool) ? names.find(isIPv4) : undefined);
}
