import { Analyzer } from '../../analyze/analyzer.js';
import { batchFromRows, takeRows, type Batch } from '../../analyze/cql/batch.js';
import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import type { World, WorldOptions } from '../../execute/simulated/world.js';
import type { Actor } from '../../knowledge/model/actor.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { LocalLoop } from '../../workflows/loop/local-loop.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { Workload, type Running } from './workload.js';

export interface SimulationOptions extends Omit<WorldOptions, 'now'> {
  readonly start: number;
  /** Every plan is approved as soon as it asks. */
  readonly approveAll?: boolean;
}

export const tester = (number = 1): Actor => ({ name: `tester-${number}`, roles: ['admin'] });

/** By as many people as the plan asks for. False if the plan turned out to be stale. */
export async function approveFully(loop: LocalLoop, { plan, status }: PlanRecord): Promise<boolean> {
  try {
    for (let number = status.approvals.length + 1; number <= plan.approval.count; number++) {
      await loop.commands.approve(plan.id, tester(number), plan.digest);
    }
    return true;
  } catch (error) {
    if (error instanceof UserError && error.kind === 'conflict') return false;
    throw error;
  }
}

export const waitingPlans = async (loop: LocalLoop): Promise<PlanRecord[]> =>
  (await loop.store.openPlans()).filter(({ status }) => status.state === 'awaiting-approval');

/** Recorded rows, handed over as their time comes. */
class Recording {
  readonly #order: number[];
  readonly #times: Float64Array;
  #next = 0;

  constructor(
    readonly stream: InputStream,
    private readonly batch: Batch,
    after: number,
  ) {
    this.#times = batch.columns.time as Float64Array;
    const indexes = Array.from({ length: batch.length }, (_, index) => index);
    this.#order = indexes
      .filter((index) => this.#times[index]! > after)
      .sort((a, b) => this.#times[a]! - this.#times[b]!);
  }

  upTo(time: number): Batch {
    const first = this.#next;
    while (this.#next < this.#order.length && this.#times[this.#order[this.#next]!]! <= time) this.#next++;
    return takeRows(this.batch, this.#order.slice(first, this.#next));
  }
}

/** The whole of Headroom on a virtual clock: the real analysis, planner, guards and interpreter, over simulated servers. */
export class Simulation {
  readonly loop: LocalLoop<SimulatedDrivers>;
  readonly workload = new Workload();
  /** The latest state of every finding so far. */
  readonly findings = new Map<string, Finding>();
  readonly #analyzer: Analyzer;
  readonly #recordings: Recording[] = [];
  readonly #nextSample = new Map<string, number>();
  readonly #startedAt = new Map<string, number>();
  readonly #tickMs: number;
  #effectsRead = 0;
  #analyzedTo: number;

  constructor(
    readonly site: WholeSite,
    private readonly options: SimulationOptions,
  ) {
    this.#analyzer = new Analyzer(site, {
      finding: (event) => {
        this.findings.set(event.finding.id, event.finding);
        this.loop.onFinding(event);
      },
      need: (need) => this.loop.onNeed(need),
      services: () => {},
    });
    this.loop = new LocalLoop({
      site,
      start: options.start,
      drivers: (now) => new SimulatedDrivers(site, { ...options, now }),
      onServerStates: (changed, removed) => this.#analyzer.setServerStates(changed, removed),
    });
    const measured = [...site.services.values()].filter(({ metrics }) => metrics !== 'none');
    this.#tickMs = Math.min(300_000, ...measured.map(({ interval }) => interval));
    this.#analyzedTo = options.start - 1;
  }

  get now(): number {
    return this.loop.now;
  }

  get world(): World {
    return this.loop.drivers.world;
  }

  /** The simulated servers of a service that really take requests. */
  serving(service: string): string[] {
    const states = this.loop.serverStates();
    // With no balancer, only the CMS knows of a drain.
    return this.#serversOf(service).filter((name) => {
      const { isServing, seats } = this.world.server(name);
      return isServing && (seats.length > 0 || (states.get(name)?.traffic ?? 'joined') === 'joined');
    });
  }

  /** Rows are analysed when the clock reaches their time; those already past are left out. */
  feed(stream: InputStream, batch: Batch): void {
    this.#recordings.push(new Recording(stream, batch, this.#analyzedTo));
  }

  /** Does all that is due up to and including that time. */
  async advanceTo(end: number): Promise<void> {
    while (this.#analyzedTo < end) {
      const time = Math.min(end, (Math.floor(this.#analyzedTo / this.#tickMs) + 1) * this.#tickMs);
      await this.loop.advanceTo(time);
      this.#analyze(time);
      await this.settle();
    }
  }

  /** Lets the loop act on what has just been asked of it, with no time passing. */
  async settle(): Promise<void> {
    await this.loop.advanceTo(this.now);
    const waiting = this.options.approveAll ? await waitingPlans(this.loop) : [];
    for (const record of waiting) await approveFully(this.loop, record);
    if (waiting.length > 0) await this.loop.advanceTo(this.now);
  }

  /** Headroom is dead until then. The servers go on as they are. */
  async outage(until: number): Promise<void> {
    await this.loop.outage(until);
    for (const recording of this.#recordings) recording.upTo(until - 1);
    this.#analyzer.resume(until);
    this.#analyzedTo = until - 1;
    await this.advanceTo(until);
  }

  #serversOf(service: string): string[] {
    const members = this.world.pools.get(service)?.members.keys();
    return members
      ? [...members]
      : [...this.site.servers.values()].flatMap((server) => (server.service === service ? server.name : []));
  }

  #running(service: string): Running[] {
    for (const { action, subject, time } of this.world.effects.slice(this.#effectsRead)) {
      if (action === 'turn-on' || action === 'restart') this.#startedAt.set(subject, time);
    }
    this.#effectsRead = this.world.effects.length;
    const sizeOf = (name: string): number =>
      this.site.servers.get(name)?.transactions ?? this.site.services.get(service)!.design.transactions_per_server ?? 1;
    const serving = new Set(this.serving(service));
    const total = [...serving].reduce((sum, name) => sum + sizeOf(name), 0);
    return this.#serversOf(service)
      .filter((name) => this.world.server(name).power === 'on')
      .map((name) => ({
        name,
        share: serving.has(name) ? sizeOf(name) / total : 0,
        startedAt: this.#startedAt.get(name) ?? 0,
      }));
  }

  #analyze(time: number): void {
    for (const name of this.workload.loads.keys()) {
      const service = this.site.services.get(name)!;
      if (time < (this.#nextSample.get(name) ?? time)) continue;
      this.#nextSample.set(name, (Math.floor(time / service.interval) + 1) * service.interval);
      const rows = this.workload.samples(service, this.#running(name), time);
      if (rows.length > 0) this.#analyzer.push('samples', batchFromRows(inputStreams.samples.columns, rows));
    }
    for (const recording of this.#recordings) {
      const batch = recording.upTo(time);
      if (batch.length > 0) this.#analyzer.push(recording.stream, batch);
    }
    this.#analyzer.advance(time);
    this.#analyzedTo = time;
  }
}
