import type { Drivers } from '../../execute/drivers.js';
import type { FindingEvent } from '../../knowledge/model/finding.js';
import type { Need } from '../../knowledge/model/need.js';
import { isOpen, type PlanRecord } from '../../knowledge/model/plan-record.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { Commands } from './commands.js';
import { dispatchFindings, sweep, sweepPeriodMs } from './dispatch.js';
import { effectsOf } from './effects.js';
import { keepTimers, runPlan, type Clock, type Effects } from './interpreter.js';
import { Loop } from './loop.js';
import { MemoryStore } from './memory-store.js';
import { Observer } from './observer.js';
import { TIMERS, type Messages } from './records.js';
import type { WholeSite } from './site.js';
import { VirtualTime } from './virtual-time.js';

const DISPATCHER = 'dispatcher';
const IDLE_MS = 300_000;

export interface LocalLoopOptions<D extends Drivers> {
  readonly site: WholeSite;
  readonly start: number;
  /** Gets the virtual clock. */
  readonly drivers: (now: () => number) => D;
  /** By default every server can be switched and no service is in shadow; false decides as `headroom up` would. */
  readonly simulated?: boolean;
  /** How often the drivers are read for changes that no plan made; by default five minutes, and pools each interval. */
  readonly observeEveryMs?: number;
  readonly sweepEveryMs?: number;
  readonly onServerStates?: (changed: readonly ServerState[], removed: readonly string[]) => void;
}

/** The loop that `headroom up` runs, with a store in memory and a virtual clock in place of SQL and Temporal. */
export class LocalLoop<D extends Drivers = Drivers> {
  readonly drivers: D;
  readonly store: MemoryStore;
  /** Approve, reject, cancel, run and set controls; what follows from it happens in the next `advanceTo`. */
  readonly commands: Commands;
  readonly #time: VirtualTime;
  readonly #loop: Loop;
  readonly #signal = new AbortController().signal;
  readonly #effects: Effects;
  readonly #states = new Map<string, ServerState>();
  readonly #events: FindingEvent[] = [];
  readonly #notices: Messages['notice'][] = [];
  #site: WholeSite;

  constructor(private readonly options: LocalLoopOptions<D>) {
    const now = (): number => this.#time.now;
    this.#time = new VirtualTime(options.start);
    this.#site = options.site;
    this.drivers = options.drivers(now);
    this.store = new MemoryStore({
      wake: (name) => this.#wake(name),
      notice: (message) => (this.#notices.push(message), this.#time.nudge(DISPATCHER)),
      states: (changed, removed) => {
        for (const state of changed) this.#states.set(state.name, state);
        for (const name of removed) this.#states.delete(name);
        options.onServerStates?.(changed, removed);
      },
    });
    const { simulated = true } = options;
    this.#loop = new Loop({ store: this.store, site: () => this.#site, drivers: () => this.drivers, now, simulated });
    this.#effects = effectsOf(this.#loop, this.#signal);
    this.commands = new Commands(this.#loop);
    this.#boot();
  }

  get now(): number {
    return this.#time.now;
  }

  onFinding(event: FindingEvent): void {
    this.store.findings.set(event.finding.id, event.finding);
    this.#events.push(event);
    this.#time.nudge(DISPATCHER);
  }

  onNeed(need: Need): void {
    this.store.latestNeeds.set(need.service, need);
  }

  setSite(site: WholeSite): void {
    this.#site = site;
    this.#boot();
  }

  /** Does all that is due up to and including that time. */
  advanceTo(time: number): Promise<void> {
    return this.#time.advanceTo(time);
  }

  /** Headroom dies now and is back at that time, knowing only what it had stored. */
  async outage(until: number): Promise<void> {
    this.#time.clear();
    await this.#time.advanceTo(until);
    this.#boot();
  }

  /** Oldest first. */
  plans(): PlanRecord[] {
    return [...this.store.plans.values()];
  }

  serverStates(): ReadonlyMap<string, ServerState> {
    return this.#states;
  }

  #boot(): void {
    const observer = new Observer(this.#loop);
    for (const { name, pool, interval } of this.#site.services.values()) {
      this.#time.start(`observer ${name}`, async (clock) => {
        for (;;) {
          await observer.observe(name, this.#signal);
          await clock.pause(this.options.observeEveryMs ?? (pool ? interval : IDLE_MS));
        }
      });
    }
    this.#time.start(DISPATCHER, (clock) => this.#dispatch(clock));
    this.#time.nudge(DISPATCHER);
    this.#wake(TIMERS);
    this.#time.start('reconciler', async () => {
      for (const id of (await this.store.shelf('plan_requests').all()).keys()) this.#wake(id);
      for (const { plan, status } of this.plans())
        if (isOpen(status) || status.state === 'succeeded') this.#wake(plan.id);
    });
  }

  #wake(name: string): void {
    this.#time.nudge(name);
    this.#time.start(name, (clock) =>
      name === TIMERS ? keepTimers(this.#effects, clock) : runPlan(name, this.#effects, clock),
    );
  }

  async #dispatch(clock: Clock): Promise<never> {
    for (;;) {
      if (this.#events.length > 0) await this.#loop.transact((desk) => dispatchFindings(desk, this.#events.splice(0)));
      const isBusy = await this.#loop.transact(sweep);
      for (const message of this.#notices.splice(0)) {
        await this.drivers.notify(message.to, message.notice, this.#signal).catch(() => this.#notices.push(message));
      }
      const period = this.options.sweepEveryMs ?? sweepPeriodMs(this.#site);
      await clock.pause(isBusy || this.#notices.length > 0 ? period : IDLE_MS);
    }
  }
}
