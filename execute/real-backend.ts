import { setMaxListeners } from 'node:events';
import { formatDuration } from '../knowledge/model/format.js';
import type { Logger } from '../knowledge/model/logger.js';
import { messageOf, UserError } from '../knowledge/model/user-error.js';
import type { Task } from '../knowledge/site/task.js';
import { Call, type Scope, type Surroundings } from './call.js';
import { openBalancer, openNotifier, openPool, openPower, resizerOpener, type Open } from './catalogue.js';
import { DriverError } from './driver-error.js';
import type { Subject, Target, TaskRun } from './drivers.js';
import type { Backend, Balancer, Notifier, Pool, Power, Resizer, Runner, Use } from './ports.js';
import { Secrets } from './secrets.js';
import type { ExecuteSite } from './site.js';

const CALL_LIMIT_MS = 60_000;
const TASK_LIMIT_MS = 600_000;
const PROBE_LIMIT_MS = 10_000;
const MAX_MESSAGE = 2000;

const tasks = () => import('./task/runner.js');

/** Rejects when the signal aborts, for the libraries that would go on waiting. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The site's own drivers. Every use gets its time limit here, and every error is named and scrubbed here. */
export class RealBackend implements Backend {
  private readonly surroundings: Surroundings;

  constructor(
    private readonly site: ExecuteSite,
    logger: Logger,
  ) {
    this.surroundings = { site, logger, secrets: new Secrets(site) };
  }

  lend<Driver>(title: string, scope: Scope, limitMs: number | undefined, open: Open<Driver>): Use<Driver> {
    return async (signal, work) => {
      signal.throwIfAborted();
      const cut = new AbortController();
      const abort = (): void => cut.abort();
      const timer = setTimeout(abort, Math.min(limitMs ?? CALL_LIMIT_MS, 2 ** 31 - 1));
      // Many calls share a signal, which is no leak.
      setMaxListeners(0, signal, cut.signal);
      signal.addEventListener('abort', abort);
      try {
        const driver = await open(new Call(this.surroundings, scope, cut.signal));
        cut.signal.throwIfAborted();
        return await untilAborted(work(driver), cut.signal);
      } catch (error) {
        signal.throwIfAborted();
        const late = `no answer within ${formatDuration(limitMs ?? CALL_LIMIT_MS)}`;
        throw this.reported(title, cut.signal.aborted ? new DriverError('timeout', late) : error);
      } finally {
        clearTimeout(timer);
        signal.removeEventListener('abort', abort);
      }
    };
  }

  /** A new error, since a library's own may carry the request, with its credentials. */
  private reported(title: string, error: unknown): DriverError {
    const failure =
      error instanceof DriverError ? error.failure : error instanceof UserError ? 'refused' : 'unavailable';
    const message = this.surroundings.secrets.scrub(`${title}: ${messageOf(error)}`);
    const half = MAX_MESSAGE / 2;
    const isLong = message.length > MAX_MESSAGE;
    return new DriverError(failure, isLong ? `${message.slice(0, half)} … ${message.slice(-half)}` : message);
  }

  power(server: Target): Use<Power> | undefined {
    const settings = this.site.servers.get(server.name)?.power;
    if (!settings) return undefined;
    const title = `${settings.driver} power of ${server.name}`;
    return this.lend(title, { server }, settings.timeout, (call) => openPower(settings, call));
  }

  balancers(service: string): Use<Balancer>[] {
    return (this.site.services.get(service)?.balancers ?? []).map((settings, index, all) => {
      const title = `${settings.driver} balancer${all.length > 1 ? ` ${index + 1}` : ''} of ${service}`;
      return this.lend(title, { service }, settings.timeout, (call) => openBalancer(settings, call));
    });
  }

  pool(service: string): Use<Pool> | undefined {
    const settings = this.site.services.get(service)?.pool;
    if (!settings) return undefined;
    const limit = settings.timeout ?? (settings.driver === 'command' ? TASK_LIMIT_MS : undefined);
    return this.lend(`${settings.driver} pool of ${service}`, { service }, limit, (call) => openPool(settings, call));
  }

  resizer(subject: Subject): Use<Resizer> | undefined {
    const found = resizerOpener(this.site, subject);
    return (
      found && this.lend(`settings of ${subject.server?.name ?? subject.service}`, subject, found.timeout, found.open)
    );
  }

  runner(task: Task, run: TaskRun, purpose: string): Use<Runner> {
    const title = run.server ? `${purpose} for ${run.server.name}` : purpose;
    return this.lend(title, run, task.timeout ?? TASK_LIMIT_MS, async (call) => (await tasks()).runner(task, call));
  }

  readyProbe(server: Target): Use<Runner> | undefined {
    const ready = this.site.services.get(server.service)?.ready;
    if (!ready) return undefined;
    const limit = Math.min(
      ready.timeout ?? Infinity,
      'tcp' in ready || 'http' in ready ? PROBE_LIMIT_MS : CALL_LIMIT_MS,
    );
    return this.lend(`ready for ${server.name}`, { server }, limit, async (call) =>
      (await tasks()).runner(ready, call),
    );
  }

  notifier(name: string): Use<Notifier> | undefined {
    const { notifiers } = this.site;
    if (!Object.hasOwn(notifiers, name) && name !== 'operators') return undefined;
    const settings = notifiers[name] ?? { driver: 'log' };
    return this.lend(`${settings.driver} notifier ${name}`, {}, settings.timeout, (call) =>
      openNotifier(settings, call),
    );
  }

  heartbeat(): Use<Runner> | undefined {
    const { heartbeat } = this.site;
    if (!heartbeat) return undefined;
    const task = { ...heartbeat, http: heartbeat.url };
    return this.lend('heartbeat', {}, PROBE_LIMIT_MS, async (call) => (await tasks()).runner(task, call));
  }
}
