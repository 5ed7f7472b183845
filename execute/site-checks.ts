import type { Server, Service, SiteFault, SitePath } from '../knowledge/site/schema.js';
import { suggest } from '../knowledge/site/suggest.js';
import { PLACEHOLDER, serverPlaceholders } from './placeholders.js';
import { macBytes, type PowerSettings } from './settings/power.js';
import type { executePart, ExecuteSite } from './site.js';
import { parseEndpoint } from './transport/socket.js';

type ListedServer = Server<typeof executePart>;
interface Written {
  readonly path: SitePath;
  readonly name: string;
}

/** The settings that say which device is switched. */
const deviceKeys = {
  process: ['pid_file'],
  redfish: ['url', 'system'],
  ipmi: ['host', 'port'],
  'wake-on-lan': ['mac'],
  libvirt: ['uri', 'domain'],
  ec2: ['instance', 'region', 'profile'],
};
const perServerBalancerKeys = ['server', 'node', 'status', 'join', 'drain', 'env'];

function placeholdersIn(value: unknown, path: SitePath): Written[] {
  if (typeof value === 'string') return [...value.matchAll(PLACEHOLDER)].map(([, name]) => ({ path, name: name! }));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    placeholdersIn(inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

/** Braces that resemble no placeholder are another program's, such as awk's. */
function* placeholderFaults(written: readonly Written[], servers: readonly ListedServer[]): Generator<SiteFault> {
  for (const { path, name } of written) {
    const label = /^labels\.(.+)/.exec(name)?.[1];
    if (label !== undefined) {
      const lacking = servers.find(({ labels }) => !Object.hasOwn(labels, label));
      if (lacking)
        yield { path, message: `${lacking.name} has no label "${label}" for {${name}}; add it under labels` };
    } else if (/^label\./.test(name)) {
      yield { path, message: `there is no placeholder {${name}}; write {${name.replace('label', 'labels')}}` };
    } else if (!serverPlaceholders.includes(name) && name.length > 3) {
      const advice = suggest(name, ['server', 'address', 'service']);
      if (advice.startsWith('did')) yield { path, message: `there is no placeholder {${name}}; ${advice}` };
    }
  }
}

function* serviceFaults(service: Service<typeof executePart>, servers: readonly ListedServer[]): Generator<SiteFault> {
  const { pool, balancers, ready, restart, before_off, after_on, resizer } = service;
  const at = ['services', service.name];
  const written = placeholdersIn({ pool, balancers, ready, restart, before_off, after_on, resizer }, at);
  yield* placeholderFaults(written, servers);
  for (const { path, name } of written) {
    const isShared = path[2] === 'balancers' && !perServerBalancerKeys.includes(String(path[4]));
    if (isShared && /^(server|address|id|labels\..*)$/.test(name)) {
      yield { path, message: `this setting is the same for the whole service; remove {${name}}` };
    }
  }
  for (const [index, balancer] of balancers.entries()) {
    const path = [...at, 'balancers', index];
    if (balancer.driver === 'haproxy' && !parseEndpoint(balancer.address) && !/\/|\.sock/.test(balancer.address)) {
      yield {
        path: [...path, 'address'],
        message: `"${balancer.address}" is not an address; write host:port, or the path of a socket`,
      };
    }
    const key = 'node' in balancer ? 'node' : 'server';
    const seat: unknown = Reflect.get(balancer, key);
    if (seat !== undefined && (pool || servers.length > 1) && placeholdersIn(seat, []).length === 0) {
      yield {
        path: [...path, key],
        message: 'this names one server for all; use {server}, {address} or a label in it',
      };
    }
  }
  if (ready && 'tcp' in ready && !parseEndpoint(ready.tcp.replace(PLACEHOLDER, '1'))) {
    yield {
      path: [...at, 'ready', 'tcp'],
      message: `"${ready.tcp}" is not an address; write it like "{address}:8080"`,
    };
  }
  if (pool?.manage === 'floor' && balancers.length > 0) {
    const message =
      'with "manage: floor" another scaler chooses the members that go, so none can be drained first; remove the balancers';
    yield { path: [...at, 'balancers'], message };
  }
}

/** Turning one off would turn off the other. `seen` holds the server of each device so far. */
function* sharedDeviceFaults(
  power: PowerSettings,
  servers: readonly ListedServer[],
  seen: Map<string, string>,
): Generator<SiteFault> {
  // A command may learn its server from the environment.
  if (power.driver === 'command') return;
  const keys = deviceKeys[power.driver];
  const template = [
    power.driver,
    ...keys.map((key) => Reflect.get(power, key) ?? (key === 'instance' ? '{server}' : '')),
  ].join(' ');
  for (const { name, service, address = name, labels } of servers) {
    const values: Record<string, string> = { server: name, id: name, service, address };
    const device = template.replace(
      PLACEHOLDER,
      (_, key: string) => values[key] ?? labels[key.replace('labels.', '')] ?? name,
    );
    const other = seen.get(device);
    seen.set(device, name);
    if (other === undefined) continue;
    const message = `${other} and ${name} would switch the same device; make it differ, with {server}, {address} or a label`;
    return yield { path: ['servers', name, 'power', keys[0]!], message };
  }
}

/** `servers` share these settings. */
function* powerFaults(power: PowerSettings, servers: readonly ListedServer[]): Generator<SiteFault> {
  const at = ['servers', servers[0]!.name, 'power'];
  yield* placeholderFaults(placeholdersIn(power, at), servers);
  if (power.driver === 'wake-on-lan' && !power.mac.includes('{') && !macBytes(power.mac)) {
    yield { path: [...at, 'mac'], message: `"${power.mac}" is not a MAC address; write it like 02:00:5e:10:00:01` };
  }
  if (
    power.driver === 'redfish' &&
    /^http:/i.test(power.url) &&
    !/^http:\/\/(127\.[\d.]+|localhost|\[::1\])([:/]|$)/i.test(power.url)
  ) {
    yield {
      path: [...at, 'url'],
      message: 'http would send the password in the clear; use https, with "ca" or "fingerprint"',
    };
  }
}

function* notifierFaults({ notifiers }: ExecuteSite): Generator<SiteFault> {
  for (const [name, notifier] of Object.entries(notifiers)) {
    if (notifier.driver !== 'mail') continue;
    const path = ['notifiers', name];
    if (!notifier.user !== !notifier.password)
      yield { path, message: '"user" and "password" go together; give both or neither' };
    if (notifier.password && notifier.tls === 'none') {
      yield { path: [...path, 'tls'], message: 'this would send the password in the clear; use starttls or implicit' };
    }
  }
}

export function* checkExecute(site: ExecuteSite): Iterable<SiteFault> {
  const byService = Map.groupBy(site.servers.values(), ({ service }) => service);
  for (const service of site.services.values()) yield* serviceFaults(service, byService.get(service.name) ?? []);
  const devices = new Map<string, string>();
  for (const [power, servers] of Map.groupBy(site.servers.values(), (server) => server.power)) {
    if (!power) continue;
    yield* powerFaults(power, servers);
    yield* sharedDeviceFaults(power, servers, devices);
  }
  yield* notifierFaults(site);
}
