import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { DriverError } from '../../execute/driver-error.js';
import type { Drivers } from '../../execute/drivers.js';
import { inDependencyOrder } from '../../knowledge/cms/dependencies.js';
import { Fleet, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { Step } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { usualTimeout } from '../../plan/planner/timeouts.js';
import type { WholeService } from './loop.js';
import { memberState } from './pool-members.js';
import type { WholeSite } from './site.js';
import type { Report, Setting } from './steps/phase.js';
import { newJob, phaseOf, phasesOf } from './steps/procedures.js';
import { PARALLEL_CALLS } from './steps/rounds.js';

const RETRIES = 2;

export interface RecoveryOptions {
  readonly services: readonly string[];
  readonly except: ReadonlySet<string>;
  /** Only reads, and says what it would do. */
  readonly dryRun?: boolean;
  readonly pollMs?: number;
  readonly onResult?: (result: Recovered) => void;
}

export interface Recovered {
  readonly service: string;
  readonly server: string;
  readonly result: 'recovered' | 'already serving' | 'would recover' | 'skipped' | 'failed';
  readonly detail: string;
}

type Outcome = Pick<Recovered, 'result' | 'detail'>;

/** Brings servers back with the phases that plans use, but with no store, no workflow and no guard. */
class Recovery {
  readonly #limit = pLimit(PARALLEL_CALLS);
  readonly #signal = new AbortController().signal;
  readonly #id = `recover-${Date.now()}`;

  constructor(
    private readonly site: WholeSite,
    private readonly drivers: Drivers,
    private readonly options: RecoveryOptions,
  ) {}

  async service(service: WholeService, fleet: Fleet): Promise<Recovered[]> {
    const report = (server: string, outcome: Outcome): Recovered => {
      const result = { service: service.name, server, ...outcome };
      this.options.onResult?.(result);
      return result;
    };
    const failure = (error: unknown): Outcome => ({
      result: error instanceof DriverError && error.failure === 'held' ? 'skipped' : 'failed',
      detail: messageOf(error),
    });
    if (service.mode === 'shadow')
      return [report('all', { result: 'skipped', detail: 'the service is in shadow mode' })];
    try {
      if (service.pool) {
        const { members } = await this.drivers.pool(service.name, this.#signal);
        const ready = members.filter(({ phase }) => phase === 'ready');
        fleet.update(ready.map((member) => memberState(service, member, undefined, 0)));
      }
    } catch (error) {
      return [report('all', failure(error))];
    }
    const servers = fleet.serversOf(service.name);
    return Promise.all(
      servers.map(async (server) => report(server.name, await this.#server(service, server).catch(failure))),
    );
  }

  async #server(service: WholeService, listed: FleetServer): Promise<Outcome> {
    if (this.options.except.has(listed.name)) return { result: 'skipped', detail: 'it is excepted' };
    const hasPower = this.site.servers.get(listed.name)?.power !== undefined;
    // A balancer that is down must not keep a server from being powered on.
    const seats = await this.#limit(() => this.drivers.traffic([listed.state], this.#signal)).catch(() => null);
    const traffic = seats?.get(listed.name);
    if (traffic?.maintenance) return { result: 'skipped', detail: 'it is in maintenance at a balancer' };
    const power = hasPower ? await this.#retrying(() => this.drivers.powerState(listed.state, this.#signal)) : 'on';
    const isJoined = seats !== null && (traffic?.state ?? 'joined') === 'joined';
    if (power === 'on' && isJoined) return { result: 'already serving', detail: '' };
    const detail = `it was ${power === 'on' ? 'out of a balancer' : power}`;
    if (this.options.dryRun) return { result: 'would recover', detail };

    const timeoutMs = usualTimeout({ action: 'turn-on' }, service, [listed]);
    const step: Step = { action: 'turn-on', text: 'Recover', servers: [listed.name], timeoutMs, retries: RETRIES };
    const job = newJob(hasPower ? 'bring-back' : 'give-back', listed.name, Date.now(), timeoutMs);
    let state: ServerState = { ...listed.state, traffic: 'drained' };
    const setting = (): Setting => ({
      plan: { id: this.#id, steps: [step] },
      index: 0,
      step,
      undoing: false,
      job,
      service,
      server: { ...listed, state },
    });
    for (job.phase of phasesOf(job)) {
      if (phaseOf(job).needed?.(setting()) === false) continue;
      for (;;) {
        const report = await this.#try(setting());
        job.memo = { ...job.memo, ...report.memo };
        state = { ...state, ...report.state };
        if (report.wait === undefined) break;
        if (Date.now() > job.deadline) return { result: 'failed', detail: `timed out waiting for ${report.wait}` };
        await sleep(report.until === undefined ? (this.options.pollMs ?? 2000) : report.until - Date.now());
      }
    }
    return { result: 'recovered', detail };
  }

  async #try(setting: Setting): Promise<Report> {
    const { job, server } = setting;
    const phase = phaseOf(job);
    const key = `${this.#id}-${job.phase}-${server.name}`;
    const ports = { drivers: this.drivers, signal: this.#signal, key, isFindingOpen: false, now: Date.now };
    try {
      return await this.#retrying(() =>
        phase.attempt({ ...setting, ...ports, together: (call) => call([server.state]) }),
      );
    } catch (error) {
      if (phase.patient && error instanceof DriverError && error.retryable)
        return { wait: `an answer (${error.message})` };
      throw error;
    }
  }

  async #retrying<T>(call: () => Promise<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await this.#limit(call);
      } catch (error) {
        if (failures === RETRIES || !(error instanceof DriverError && error.retryable)) throw error;
        await sleep(this.options.pollMs ?? 2000);
      }
    }
  }
}

/** Powers on and rejoins every server, each service after those it depends on. One failure stops nothing else. */
export async function recover(site: WholeSite, drivers: Drivers, options: RecoveryOptions): Promise<Recovered[]> {
  const recovery = new Recovery(site, drivers, options);
  const fleet = new Fleet(site);
  const done = new Map<string, Promise<Recovered[]>>();
  for (const name of inDependencyOrder(site, options.services)) {
    const service = site.services.get(name)!;
    const dependencies = Promise.all(service.depends_on.flatMap((needed) => done.get(needed) ?? []));
    done.set(
      name,
      dependencies.then(() => recovery.service(service, fleet)),
    );
  }
  return (await Promise.all(done.values())).flat();
}
