import type { ServerChange } from '../model/controls.js';
import { formatBytes } from '../model/format.js';
import type { PoolState } from '../model/server-state.js';
import type { Hardware, Service } from '../site/schema.js';
import type { Fleet, FleetServer } from './fleet.js';

/** A difference between what the site declares, or Headroom last did, and what is observed. */
export interface Drift {
  readonly service: string;
  readonly server?: string;
  readonly field: string;
  readonly declared: string | number;
  readonly observed: string | number;
  readonly text: string;
}

type Difference = Omit<Drift, 'service' | 'server'>;

// Drivers report sizes rounded to their own units.
const SIZE_SLACK = 0.02;

function* sizeDrift(subject: string, hardware: Hardware, settings: PoolState['settings']): Generator<Difference> {
  for (const field of ['cores', 'memory'] as const) {
    const [declared, observed] = [hardware[field], settings?.[field]];
    if (
      declared === undefined ||
      typeof observed !== 'number' ||
      Math.abs(observed - declared) <= SIZE_SLACK * declared
    )
      continue;
    const show = field === 'memory' ? formatBytes : String;
    yield {
      field,
      declared,
      observed,
      text: `The site gives ${subject} ${show(declared)} for ${field}, and it has ${show(observed)}.`,
    };
  }
}

function* serverDrift(
  { name, state, hardware, protected: isProtected }: FleetServer,
  last: ServerChange | undefined,
): Generator<Difference> {
  if (state.maintenance) return;
  const { power, traffic } = state;
  if (!state.member) yield* sizeDrift(name, hardware, state.settings);
  if (power !== 'on' && power !== 'off') return;
  const leftPower = last && (last.action === 'turn-off' ? 'off' : 'on');
  if (leftPower && leftPower !== power) {
    yield {
      field: 'power',
      declared: leftPower,
      observed: power,
      text: `Headroom left ${name} ${leftPower}, and it is ${power}.`,
    };
  } else if (isProtected && power === 'off') {
    yield { field: 'power', declared: 'on', observed: power, text: `${name} is protected, and it is off.` };
  } else if (power === 'on' && traffic !== 'draining' && (last?.action === 'join' || last?.action === 'drain')) {
    const left = last.action === 'join' ? 'joined' : 'drained';
    if (left !== traffic)
      yield {
        field: 'traffic',
        declared: left,
        observed: traffic,
        text: `Headroom left ${name} ${left}, and it is ${traffic}.`,
      };
  }
}

function* serviceDrift(
  fleet: Fleet,
  { name, min_servers, max_servers, pool }: Service,
  observed: PoolState | undefined,
): Generator<Difference> {
  const serving = fleet.serving(name).length;
  const isObserved = pool
    ? observed !== undefined
    : fleet.serversOf(name).every(({ state }) => state.power !== 'unknown');
  if (isObserved && serving < min_servers) {
    yield {
      field: 'min_servers',
      declared: min_servers,
      observed: serving,
      text: `${name} has ${serving} serving, below its minimum of ${min_servers}.`,
    };
  }
  if (max_servers !== undefined && serving > max_servers) {
    yield {
      field: 'max_servers',
      declared: max_servers,
      observed: serving,
      text: `${name} has ${serving} serving, above its maximum of ${max_servers}.`,
    };
  }
  if (!pool || !observed) return;
  yield* sizeDrift(`the pool of ${name}`, pool.server, observed.settings);
  if (observed.scaledBy !== undefined && pool.manage !== 'floor') {
    const text = `The size of ${name} is set by ${observed.scaledBy}; give its pool "manage: floor".`;
    yield { field: 'manage', declared: 'Headroom', observed: observed.scaledBy, text };
  }
}

/** `changes` are oldest first. */
export function driftOf(
  fleet: Fleet,
  changes: readonly ServerChange[] = [],
  pools: ReadonlyMap<string, PoolState> = new Map(),
): Drift[] {
  const switching = changes.filter(({ action }) => ['turn-on', 'turn-off', 'join', 'drain'].includes(action));
  const latest = new Map(switching.map((change) => [change.server, change.failed ? undefined : change]));
  return [...fleet.site.services.values()].flatMap((service) => [
    ...Array.from(serviceDrift(fleet, service, pools.get(service.name)), (drift) => ({
      service: service.name,
      ...drift,
    })),
    ...fleet.serversOf(service.name).flatMap((server) =>
      Array.from(serverDrift(server, latest.get(server.name)), (drift) => ({
        service: service.name,
        server: server.name,
        ...drift,
      })),
    ),
  ]);
}
