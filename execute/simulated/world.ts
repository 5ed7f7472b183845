import { DriverError, type Failure } from '../driver-error.js';
import type { Notice } from '../drivers.js';
import type { ExecuteSite } from '../site.js';
import { SimulatedPool } from './pool.js';
import { SimulatedServer } from './server.js';

/** Those from `turn-on` onward change something. */
export type Action =
  | 'read-power'
  | 'read-balancer'
  | 'read-pool'
  | 'read-settings'
  | 'ready'
  | 'heartbeat'
  | 'turn-on'
  | 'turn-off'
  | 'join'
  | 'drain'
  | 'provision'
  | 'deprovision'
  | 'set-floor'
  | 'reconfigure'
  | 'run'
  | 'restart'
  | 'before_off'
  | 'after_on'
  | 'notify';

export interface Attempt {
  readonly action: Action;
  /** A server, a service or a notifier. */
  readonly subject: string;
  /** The index of the balancer, for `read-balancer`, `join` and `drain`. */
  readonly balancer?: number;
  readonly key?: string;
}

export interface Effect extends Attempt {
  readonly time: number;
}

/** A `Failure` is thrown before anything changes. `lost-reply` takes effect, then throws. `ignored` does neither. */
export type Mishap = Failure | 'lost-reply' | 'ignored';

export interface WorldOptions {
  readonly now: () => number;
  /** Which listed servers start on and joined; by default, all. */
  readonly isOn?: (server: string) => boolean;
  /** The members with which each pool starts; by default, its `min_servers`. */
  readonly poolSize?: (service: string) => number | undefined;
  /** By default every listed server can be switched, with a power driver or without. */
  readonly onlyDeclaredPower?: boolean;
  /** How long a drain and a shutdown take; by default, no time. */
  readonly drainMs?: number;
  readonly shutdownMs?: number;
}

/** A fleet in memory, on a clock that is passed in. */
export class World {
  /** Every change that took effect, in order. */
  readonly effects: Effect[] = [];
  readonly notices: (Notice & { readonly notifier: string; readonly time: number })[] = [];
  heartbeats = 0;
  /** Asked about every attempt, after the mishaps queued by `fail`. */
  mishapFor: (attempt: Attempt) => Mishap | undefined = () => undefined;

  readonly servers = new Map<string, SimulatedServer>();
  readonly pools = new Map<string, SimulatedPool>();
  private readonly queued: { match: Partial<Attempt>; mishap: Mishap; times: number }[] = [];

  constructor(
    readonly site: ExecuteSite,
    readonly options: WorldOptions,
  ) {
    for (const server of site.servers.values()) {
      const simulated = new SimulatedServer(server, site.services.get(server.service)!.balancers.length, options);
      simulated.place(options.isOn?.(server.name) === false ? 'off' : 'on');
      this.servers.set(server.name, simulated);
    }
    for (const service of site.services.values()) {
      if (service.pool) this.pools.set(service.name, new SimulatedPool(service, this));
    }
  }

  server(name: string): SimulatedServer {
    const server = this.servers.get(name);
    if (!server) throw new DriverError('refused', `there is no server ${name}`);
    return server;
  }

  /** Makes the next matching attempts go wrong. Returns a function that ends that early. */
  fail(match: Partial<Attempt>, mishap: Mishap = 'unavailable', times = 1): () => void {
    const entry = { match, mishap, times };
    this.queued.push(entry);
    return () => void (entry.times = 0);
  }

  private mishapOf(attempt: Attempt): Mishap | undefined {
    const entry = this.queued.find(
      ({ match, times }) =>
        times > 0 && Object.entries(match).every(([key, value]) => Reflect.get(attempt, key) === value),
    );
    if (entry) entry.times--;
    return entry?.mishap ?? this.mishapFor(attempt);
  }

  private failure({ action, subject }: Attempt, mishap: Exclude<Mishap, 'ignored'>): DriverError {
    return new DriverError(
      mishap === 'lost-reply' ? 'timeout' : mishap,
      `${action} of ${subject}: simulated ${mishap}`,
    );
  }

  read(attempt: Attempt): void {
    const mishap = this.mishapOf(attempt);
    if (mishap && mishap !== 'ignored') throw this.failure(attempt, mishap);
  }

  change(attempt: Attempt, apply?: () => void): void {
    const mishap = this.mishapOf(attempt);
    if (!mishap || mishap === 'lost-reply') {
      apply?.();
      this.effects.push({ ...attempt, time: this.options.now() });
    }
    if (mishap && mishap !== 'ignored') throw this.failure(attempt, mishap);
  }
}
