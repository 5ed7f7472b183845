import type { Task } from '../../knowledge/site/task.js';
import { DriverError } from '../driver-error.js';
import type { Subject, Target, TaskRun } from '../drivers.js';
import type { Backend, Balancer, Notifier, Pool, Power, Resizer, Runner, Use } from '../ports.js';
import { SiteDrivers } from '../site-drivers.js';
import type { ExecuteSite } from '../site.js';
import { World, type Action, type WorldOptions } from './world.js';

const lend =
  <Driver>(driver: Driver): Use<Driver> =>
  async (signal, work) => {
    signal.throwIfAborted();
    return work(driver);
  };

const silently = (act: () => void): Use<Runner> => lend({ run: async () => (act(), { output: '' }) });

class SimulatedBackend implements Backend {
  constructor(private readonly world: World) {}

  power({ name }: Target): Use<Power> | undefined {
    const { world } = this;
    const listed = world.site.servers.get(name);
    if (!listed || (world.options.onlyDeclaredPower && !listed.power)) return undefined;
    const server = world.server(name);
    return lend({
      state: async () => (world.read({ action: 'read-power', subject: name }), server.power),
      turnOn: async () => world.change({ action: 'turn-on', subject: name }, () => server.turnOn()),
      turnOff: async () => world.change({ action: 'turn-off', subject: name }, () => server.turnOff()),
    });
  }

  balancers(service: string): Use<Balancer>[] {
    const { world } = this;
    return (world.site.services.get(service)?.balancers ?? []).map((_, balancer) =>
      lend<Balancer>({
        async seats(servers) {
          world.read({ action: 'read-balancer', subject: service, balancer });
          return servers.map(({ name }) => world.servers.get(name)?.seat(balancer) ?? { admitted: false, active: 0 });
        },
        async join({ name }) {
          const seat = world.server(name).seats[balancer]!;
          world.change({ action: 'join', subject: name, balancer }, () => (seat.admitted = true));
        },
        async drain({ name }) {
          const server = world.server(name);
          if (!server.seats[balancer]!.admitted) return;
          world.change({ action: 'drain', subject: name, balancer }, () => server.drain(balancer));
        },
      }),
    );
  }

  pool(service: string): Use<Pool> | undefined {
    const pool = this.world.pools.get(service);
    return pool && lend<Pool>(pool);
  }

  resizer({ service, server }: Subject): Use<Resizer> | undefined {
    const { world } = this;
    const settings = (server ? world.servers.get(server.name) : world.pools.get(service))?.settings;
    const subject = server?.name ?? service;
    if (!settings) return undefined;
    return lend<Resizer>({
      async read(names) {
        world.read({ action: 'read-settings', subject });
        return Object.fromEntries(Object.entries(settings).filter(([name]) => names.includes(name)));
      },
      apply: async (changed) =>
        world.change({ action: 'reconfigure', subject }, () => Object.assign(settings, changed)),
    });
  }

  runner(_task: Task, { server, key }: TaskRun, purpose: string): Use<Runner> {
    return silently(() => this.world.change({ action: purpose as Action, subject: server?.name ?? 'site', key }));
  }

  readyProbe({ name }: Target): Use<Runner> {
    return silently(() => {
      this.world.read({ action: 'ready', subject: name });
      const { power } = this.world.server(name);
      if (power !== 'on') throw new DriverError('failed', `${name} is ${power}`);
    });
  }

  notifier(notifier: string): Use<Notifier> | undefined {
    const { world } = this;
    if (notifier !== 'operators' && !Object.hasOwn(world.site.notifiers, notifier)) return undefined;
    return lend<Notifier>({
      send: async (notice) =>
        world.change({ action: 'notify', subject: notifier, key: notice.key }, () =>
          world.notices.push({ ...notice, notifier, time: world.options.now() }),
        ),
    });
  }

  heartbeat(): Use<Runner> {
    return silently(() => {
      this.world.read({ action: 'heartbeat', subject: 'site' });
      this.world.heartbeats++;
    });
  }
}

/** Drivers that act on `world` alone. A server takes its `boot` to start; tasks succeed and print nothing. */
export class SimulatedDrivers extends SiteDrivers {
  readonly world: World;

  constructor(site: ExecuteSite, options: WorldOptions) {
    const world = new World(site, options);
    super(site, new SimulatedBackend(world));
    this.world = world;
  }
}
