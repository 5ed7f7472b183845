import { setTimeout as sleep } from 'node:timers/promises';
import { formatCount, formatNames } from '../../model/format.js';
import { messageOf, UserError } from '../../model/user-error.js';
import { suggest } from '../../site/suggest.js';
import * as q from '../../site/quantities.js';
import { requireWithinLimit, type ImportedServer, type Inventory } from './inventory.js';

const endpoints = { devices: 'dcim/devices', 'virtual-machines': 'virtualization/virtual-machines' };

export interface NetBoxOptions {
  readonly token?: string;
  /** NetBox's own filters, as `site=tokyo`. */
  readonly filters?: readonly string[];
  /** The roles to keep. */
  readonly services?: readonly string[];
  readonly only?: keyof typeof endpoints;
}

type Related = { readonly slug?: string; readonly name?: string } | null;
type Address = { readonly address: string } | null;
const labelled = ['site', 'rack', 'cluster', 'platform', 'tenant'] as const;

interface Machine extends Partial<Record<(typeof labelled)[number], Related>> {
  readonly id: number;
  readonly name: string | null;
  readonly role?: Related;
  /** Before NetBox 3.6. */
  readonly device_role?: Related;
  readonly primary_ip?: Address;
  readonly oob_ip?: Address;
  readonly vcpus?: number | string | null;
  /** In megabytes. */
  readonly memory?: number | null;
}

interface Page {
  readonly count: number;
  readonly next: string | null;
  readonly results: readonly Machine[];
}

const PAGE_SIZE = 500;
const MAX_TRIES = 4;
const LIMIT_MS = 120_000;

async function fetchPage(url: URL, token: string | undefined, tries = 1): Promise<Page> {
  const fault = (text: string): UserError =>
    new UserError(`NetBox at ${url.host} ${token ? text.replaceAll(token, '[secret]') : text}`, 'unavailable');
  const headers = {
    accept: 'application/json',
    ...(token && { authorization: `${token.startsWith('nbt_') ? 'Bearer' : 'Token'} ${token}` }),
  };
  const [response, body] = await fetch(url, { headers, signal: AbortSignal.timeout(LIMIT_MS) })
    .then(async (response) => [response, await response.text()] as const)
    .catch((error: Error) =>
      Promise.reject(fault(`cannot be reached: ${messageOf(error.cause ?? error) || error.message}.`)),
    );
  if ([429, 502, 503, 504].includes(response.status) && tries < MAX_TRIES) {
    const asked = Number(response.headers.get('retry-after') ?? NaN);
    await sleep(1000 * Math.min(60, Number.isNaN(asked) ? 2 ** tries : asked));
    return fetchPage(url, token, tries + 1);
  }
  const isJson = response.headers.get('content-type')?.includes('json');
  const said = isJson ? ` ${body.slice(0, 500)}` : '';
  if ([401, 403].includes(response.status))
    throw fault(`refused to list ${url.pathname};${said} set NETBOX_TOKEN to a token that may view it.`);
  if (!response.ok) throw fault(`answered ${response.status} for ${url.pathname}.${said}`);
  const page = isJson ? await new Response(body).json().catch(() => undefined) : undefined;
  if (!Array.isArray((page as Page | undefined)?.results))
    throw fault("did not answer as NetBox's API does; check the URL.");
  return page as Page;
}

/** Behind a proxy a page's `next` link often names the wrong host, so the token never follows it. */
async function fetchAll(url: URL, token: string | undefined): Promise<Machine[]> {
  const machines = new Map<number, Machine>();
  for (let offset = 0, total; ;) {
    url.searchParams.set('offset', String(offset));
    const { count, next, results } = await fetchPage(url, token);
    requireWithinLimit(count);
    for (const machine of results) machines.set(machine.id, machine);
    offset += results.length;
    total ??= count;
    if (next && results.length > 0 && offset < total) continue;
    if (count === total && machines.size === total) return [...machines.values()];
    throw new UserError("NetBox's list changed while it was being read; run the import again.", 'conflict');
  }
}

function queryOf(filters: readonly string[]): URLSearchParams {
  const query = new URLSearchParams();
  for (const filter of filters) {
    const [, name, value] = /^(\w+)=(.+)$/.exec(filter) ?? [];
    if (name === undefined) throw new UserError(`--filter ${filter} is not understood; write it like site=tokyo.`);
    query.append(name, value!);
  }
  // A server that Headroom has turned off is still one of the service's.
  if (![...query.keys()].some((name) => name.startsWith('status')))
    for (const status of ['active', 'offline']) query.append('status', status);
  for (const [name, value] of Object.entries({ limit: PAGE_SIZE, ordering: 'id', exclude: 'config_context' }))
    query.set(name, String(value));
  return query;
}

const roleOf = (machine: Machine): string | undefined => (machine.role ?? machine.device_role)?.slug;
const hostOf = (ip: Address | undefined): string | undefined => ip?.address.replace(/\/\d+$/, '');

function serverOf(machine: Machine): ImportedServer {
  const labels = [
    ...labelled.map((key) => [key, machine[key]?.slug ?? machine[key]?.name]),
    ['oob_ip', hostOf(machine.oob_ip)],
  ];
  return {
    name: machine.name!,
    service: roleOf(machine)!,
    address: hostOf(machine.primary_ip),
    cores: Number(machine.vcpus) || undefined,
    memory: machine.memory ? machine.memory * 1e6 : undefined,
    labels: Object.fromEntries(labels.filter(([, value]) => value)),
  };
}

export async function importNetBox(
  address: string,
  { token, filters = [], services, only }: NetBoxOptions,
): Promise<Inventory> {
  if (!/^https?:\/\/[^@]+$/.test(address) || !URL.canParse(address)) {
    throw new UserError('Give the address of NetBox like https://netbox.example.com, and its token as NETBOX_TOKEN.');
  }
  const [base, query] = [address.replace(/(\/api)?\/*$/, ''), queryOf(filters)];
  const paths = only ? [endpoints[only]] : Object.values(endpoints);
  const machines = (
    await Promise.all(paths.map((path) => fetchAll(new URL(`${base}/api/${path}/?${query}`), token)))
  ).flat();
  requireWithinLimit(machines.length);

  const roles = [...new Set(machines.flatMap((machine) => roleOf(machine) ?? []))];
  const unknown = services?.find((name) => !roles.includes(name));
  if (unknown) throw new UserError(`No machine has the role "${unknown}"; ${suggest(unknown, roles)}`);
  const wanted = machines.filter((machine) => services?.includes(roleOf(machine)!) ?? true);
  // Patch panels and the like are devices too, and have names such as "Panel 1".
  const isUsable = (machine: Machine): boolean => q.name.safeParse(machine.name).success && !!roleOf(machine);
  const lacking = wanted.filter((machine) => !isUsable(machine)).map(({ name, id }) => name ?? `#${id}`);
  return {
    servers: wanted.filter(isUsable).map(serverOf),
    notes:
      lacking.length > 0
        ? [
            `Left out ${formatCount(lacking.length, 'machine')} with no role, or no name that a server can have: ${formatNames(lacking)}.`,
          ]
        : [],
  };
}
