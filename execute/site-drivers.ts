import { messageOf } from '../knowledge/model/user-error.js';
import type { Task } from '../knowledge/site/task.js';
import { DriverError } from './driver-error.js';
import type {
  Change,
  Drivers,
  Hook,
  Notice,
  PoolView,
  PowerState,
  Readiness,
  Settings,
  Subject,
  Target,
  TaskResult,
  TaskRun,
  Traffic,
} from './drivers.js';
import type { Backend, Balancer, Pool, Resizer, Seat, Use } from './ports.js';
import type { ExecuteSite } from './site.js';

function trafficOf(seats: readonly Seat[]): Traffic {
  const active = seats.reduce((sum, seat) => sum + seat.active, 0);
  const taking = seats.filter((seat) => seat.admitted && !seat.down).length;
  const state = taking === seats.length ? 'joined' : taking > 0 || active > 0 ? 'draining' : 'drained';
  return { state, active, maintenance: seats.some((seat) => seat.maintenance) };
}

/** Hypervisors round memory to whole mebibytes. */
const isSame = (name: string, present: unknown, wanted: unknown): boolean =>
  String(present) === String(wanted) || (name === 'memory' && Math.abs(Number(present) - Number(wanted)) < 2 ** 20);

function required<T>(driver: T | undefined, fault: string): T {
  if (driver === undefined) throw new DriverError('refused', fault);
  return driver;
}

/** Waits for all, so that no change is still under way when the first failure is reported. */
async function allDone(work: readonly Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}

/** The rules that hold for every driver, real or simulated. */
export class SiteDrivers implements Drivers {
  constructor(
    private readonly site: ExecuteSite,
    private readonly backend: Backend,
  ) {}

  async powerState(server: Target, signal: AbortSignal): Promise<PowerState | undefined> {
    return this.backend.power(server)?.(signal, (power) => power.state());
  }

  turnOn(server: Target, signal: AbortSignal): Promise<Change> {
    return this.switchTo('on', server, signal);
  }

  async wakeAgain(server: Target, signal: AbortSignal): Promise<void> {
    await this.backend.power(server)?.(signal, async (power) => power.wakeAgain?.());
  }

  turnOff(server: Target, signal: AbortSignal): Promise<Change> {
    return this.switchTo('off', server, signal);
  }

  private async switchTo(wanted: 'on' | 'off', server: Target, signal: AbortSignal): Promise<Change> {
    const use = required(this.backend.power(server), `${server.name} has no power driver; give it "power:"`);
    return use(signal, async (power) => {
      const state = await power.state();
      if (state === wanted || state === (wanted === 'on' ? 'starting' : 'stopping')) return 'unchanged';
      // A device in transition may accept the opposite request and drop it.
      if (state === 'starting' || state === 'stopping') throw new DriverError('unavailable', `it is still ${state}`);
      await (wanted === 'on' ? power.turnOn() : power.turnOff());
      return 'changed';
    });
  }

  async watts(server: Target, signal: AbortSignal): Promise<number | undefined> {
    return this.backend.power(server)?.(signal, async (power) => power.watts?.());
  }

  async readiness(server: Target, signal: AbortSignal): Promise<Readiness> {
    try {
      await this.backend.readyProbe(server)?.(signal, (probe) => probe.run());
      return { ready: true };
    } catch (error) {
      signal.throwIfAborted();
      return { ready: false, reason: messageOf(error) };
    }
  }

  async traffic(servers: readonly Target[], signal: AbortSignal): Promise<Map<string, Traffic> | undefined> {
    if (servers.length === 0) return new Map();
    const balancers = this.backend.balancers(servers[0]!.service);
    if (balancers.length === 0) return undefined;
    const readings = await Promise.all(balancers.map((use) => use(signal, (balancer) => balancer.seats(servers))));
    return new Map(servers.map(({ name }, index) => [name, trafficOf(readings.map((seats) => seats[index]!))]));
  }

  private seats(balancers: readonly Use<Balancer>[], server: Target, signal: AbortSignal): Promise<Seat[]> {
    return Promise.all(balancers.map((use) => use(signal, async (balancer) => (await balancer.seats([server]))[0]!)));
  }

  async join(server: Target, signal: AbortSignal): Promise<Traffic> {
    const balancers = this.backend.balancers(server.service);
    const readings = await Promise.allSettled(balancers.map((use) => this.seats([use], server, signal)));
    const seats = readings.map((reading) => (reading.status === 'fulfilled' ? reading.value[0] : undefined));
    if (seats.some((seat) => seat?.maintenance)) {
      throw new DriverError(
        'held',
        `${server.name} is in maintenance at a balancer; whoever put it there must end that`,
      );
    }
    if (seats.every((seat) => seat?.admitted)) return trafficOf(seats as Seat[]);
    // With one balancer down, the others carry all the traffic, and need the server all the more.
    const pending = balancers.filter((_, index) => seats[index]?.admitted === false);
    await allDone(pending.map((use) => use(signal, (balancer) => balancer.join(server))));
    for (const reading of readings) if (reading.status === 'rejected') throw reading.reason;
    return trafficOf(await this.seats(balancers, server, signal));
  }

  async drain(server: Target, signal: AbortSignal): Promise<Traffic> {
    const balancers = this.backend.balancers(server.service);
    if (balancers.length === 0) return { state: 'drained', active: 0, maintenance: false };
    const seats = await this.seats(balancers, server, signal);
    // Draining a seat in maintenance would end the maintenance.
    const needsDrain = ({ admitted, active, maintenance }: Seat): boolean => !maintenance && (admitted || active > 0);
    const pending = balancers.filter((_, index) => needsDrain(seats[index]!));
    if (pending.length === 0) return trafficOf(seats);
    await allDone(pending.map((use) => use(signal, (balancer) => balancer.drain(server))));
    return trafficOf(await this.seats(balancers, server, signal));
  }

  private poolOf(service: string): Use<Pool> {
    return required(this.backend.pool(service), `${service} has no pool`);
  }

  /** A plan may have been made before the site changed what is managed. */
  private managed(service: string, manage: 'size' | 'floor'): Use<Pool> {
    const use = this.poolOf(service);
    if (this.site.services.get(service)!.pool!.manage === manage) return use;
    throw new DriverError('refused', `the pool of ${service} does not have "manage: ${manage}"`);
  }

  async pool(service: string, signal: AbortSignal): Promise<PoolView> {
    return this.poolOf(service)(signal, (pool) => pool.observe());
  }

  async provision(service: string, count: number, key: string, signal: AbortSignal): Promise<Change> {
    if (!Number.isSafeInteger(count) || count < 0)
      throw new DriverError('refused', `${count} is not a count of servers`);
    if (count === 0) return 'unchanged';
    return this.managed(service, 'size')(signal, (pool) => pool.add(count, key));
  }

  async deprovision(service: string, members: readonly Target[], key: string, signal: AbortSignal): Promise<Change> {
    if (members.length === 0) return 'unchanged';
    const change = await this.managed(service, 'size')(signal, (pool) => pool.remove(members, key));
    for (const use of this.backend.balancers(service)) {
      for (const member of members) await use(signal, async (balancer) => balancer.forget?.(member));
    }
    return change;
  }

  async setFloor(service: string, floor: number, signal: AbortSignal): Promise<Change> {
    return this.managed(service, 'floor')(signal, (pool) => pool.setFloor!(floor));
  }

  private resizerOf(subject: Subject): Use<Resizer> {
    const fault = `nothing can reconfigure ${subject.server?.name ?? subject.service}; give its service a "resizer:"`;
    return required(this.backend.resizer(subject), fault);
  }

  async settings(subject: Subject, names: readonly string[], signal: AbortSignal): Promise<Settings> {
    return this.resizerOf(subject)(signal, (resizer) => resizer.read(names));
  }

  async reconfigure(subject: Subject, settings: Settings, signal: AbortSignal): Promise<Change> {
    return this.resizerOf(subject)(signal, async (resizer) => {
      const present = await resizer.read(Object.keys(settings));
      const changed = Object.entries(settings).filter(([name, value]) => !isSame(name, present[name], value));
      if (changed.length === 0) return 'unchanged';
      await resizer.apply(Object.fromEntries(changed));
      return 'changed';
    });
  }

  async run(task: Task, run: TaskRun, signal: AbortSignal): Promise<TaskResult> {
    return this.backend.runner(task, run, 'run')(signal, (runner) => runner.run());
  }

  async hook(name: Hook, server: Target, key: string, signal: AbortSignal): Promise<TaskResult | undefined> {
    const task = this.site.services.get(server.service)?.[name];
    return task && this.backend.runner(task, { server, key }, name)(signal, (runner) => runner.run());
  }

  async notify(name: string, notice: Notice, signal: AbortSignal): Promise<void> {
    const use = required(this.backend.notifier(name), `there is no notifier "${name}"`);
    await use(signal, (notifier) => notifier.send(notice));
  }

  async heartbeat(signal: AbortSignal): Promise<void> {
    await this.backend.heartbeat()?.(signal, (ping) => ping.run());
  }
}
