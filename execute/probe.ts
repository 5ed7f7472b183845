import pLimit from 'p-limit';
import { formatCount } from '../knowledge/model/format.js';
import { messageOf } from '../knowledge/model/user-error.js';
import type { Service } from '../knowledge/site/schema.js';
import type { Task } from '../knowledge/site/task.js';
import type { Scope } from './call.js';
import { DriverError } from './driver-error.js';
import type { ProbeResult, Target } from './drivers.js';
import { requireSoleScaler } from './pool-sizes.js';
import { RealBackend } from './real-backend.js';
import { SiteDrivers } from './site-drivers.js';
import type { executePart, ExecuteSite } from './site.js';
import { probeTask } from './task/probe.js';

const AT_ONCE = 16;
const LIMIT_MS = 20_000;
const hooks = ['restart', 'before_off', 'after_on'] as const;
const ignore = (): void => {};

class Prober {
  private readonly backend: RealBackend;
  private readonly drivers: SiteDrivers;
  private readonly limit = pLimit(AT_ONCE);

  constructor(
    private readonly site: ExecuteSite,
    private readonly signal: AbortSignal,
  ) {
    this.backend = new RealBackend(site, { info: ignore, warn: ignore, error: ignore });
    this.drivers = new SiteDrivers(site, this.backend);
  }

  private attempt(subject: string, driver: string, probe: () => Promise<string>): Promise<ProbeResult> {
    return this.limit(async () => {
      try {
        return { subject, driver, result: 'ok', detail: await probe() };
      } catch (error) {
        this.signal.throwIfAborted();
        // A driver's error starts by naming its subject, which has a column of its own here.
        const detail = error instanceof DriverError ? error.message.replace(/^.*?: /, '') : messageOf(error);
        return { subject, driver, result: 'failed', detail };
      }
    });
  }

  private task(title: string, task: Task, scope: Scope): Promise<ProbeResult> {
    const use = this.backend.lend(title, scope, LIMIT_MS, async (call) => call);
    const kind = 'http' in task ? 'http' : 'ssh' in task ? 'ssh' : 'command';
    return this.attempt(title, kind, () => use(this.signal, (call) => probeTask(task, call)));
  }

  private power(server: Target, driver: string, running: Target[]): Promise<ProbeResult> {
    return this.attempt(`power of ${server.name}`, driver, () =>
      this.backend.power(server)!(this.signal, async (power) => {
        const state = await power.state();
        if (state === 'on') running.push(server);
        await power.probe?.();
        const watts = await power.watts?.();
        return watts === undefined ? state : `${state}, ${watts} W`;
      }),
    );
  }

  private pool({ name, pool }: Service<typeof executePart>, running: Target[]): Promise<ProbeResult> {
    return this.attempt(`pool of ${name}`, pool!.driver, () =>
      this.backend.pool(name)!(this.signal, async (driver) => {
        const view = await driver.observe();
        const ready = view.members.filter(({ phase }) => phase === 'ready');
        running.push(...ready.map((member) => ({ name: member.name, service: name, member })));
        if (pool!.manage === 'size') requireSoleScaler(view);
        await driver.probe?.();
        return `${ready.length} of ${formatCount(view.desired, 'member')} ready`;
      }),
    );
  }

  private balancers({ name, balancers }: Service<typeof executePart>, servers: Target[]): Promise<ProbeResult>[] {
    return this.backend.balancers(name).map((use, index) =>
      this.attempt(`balancer ${index + 1} of ${name}`, balancers[index]!.driver, () =>
        use(this.signal, async (balancer) => {
          const seats = await balancer.seats(servers);
          await balancer.probe?.();
          return `${seats.filter((seat) => seat.admitted && !seat.down).length} of ${formatCount(seats.length, 'server')} joined`;
        }),
      ),
    );
  }

  /** A service's tasks are the same for all its servers, so they are tried on one that is running. */
  private tasks(service: Service<typeof executePart>, server: Target | undefined): Promise<ProbeResult>[] {
    return (['ready', ...hooks] as const).flatMap((name) => {
      if (!service[name]) return [];
      const subject = `${name} of ${service.name}`;
      if (!server) return [Promise.resolve({ subject, driver: name, result: 'untested', detail: 'no server is on' })];
      if (name !== 'ready') return [this.task(subject, service[name], { server, key: 'probe' })];
      return this.attempt(subject, name, async () => {
        const { ready, reason } = await this.drivers.readiness(server, this.signal);
        if (!ready) throw new Error(reason);
        return `${server.name} is ready`;
      });
    });
  }

  async service(service: Service<typeof executePart>): Promise<ProbeResult[]> {
    const listed = [...this.site.servers.values()].filter((server) => server.service === service.name);
    const running: Target[] = listed.filter(({ power }) => !power);
    const first = await Promise.all([
      ...listed.flatMap((server) => (server.power ? [this.power(server, server.power.driver, running)] : [])),
      ...(service.pool ? [this.pool(service, running)] : []),
    ]);
    const sample = listed.find((server) => running.includes(server)) ?? running[0];
    const rest = [...this.balancers(service, service.pool ? running : listed), ...this.tasks(service, sample)];
    const { resizer } = service;
    for (const command of resizer ? [resizer.get, resizer.set] : []) {
      rest.push(this.task(`resizer of ${service.name}`, { command, env: resizer!.env }, { service: service.name }));
    }
    return [...first, ...(await Promise.all(rest))];
  }

  channels(): Promise<ProbeResult>[] {
    const { notifiers, heartbeat } = this.site;
    return [
      ...Object.entries(notifiers).map(([name, { driver }]) =>
        this.attempt(`notifier ${name}`, driver, () =>
          this.backend.notifier(name)!(this.signal, (notifier) => notifier.probe!()),
        ),
      ),
      ...(heartbeat ? [this.task('heartbeat', { ...heartbeat, http: heartbeat.url }, {})] : []),
    ];
  }
}

/** Tries every driver of a site, and changes nothing. */
export async function probeDrivers(site: ExecuteSite, signal: AbortSignal): Promise<ProbeResult[]> {
  const prober = new Prober(site, signal);
  const services = [...site.services.values()].map((service) => prober.service(service));
  return (await Promise.all([...services, ...prober.channels()])).flat();
}
