import { inState, isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { Effect, Step } from '../../knowledge/model/plan.js';
import type { Direction, Refusal } from '../guards/refusal.js';
import { ServiceGuard } from '../guards/service-guard.js';
import type { Situation } from '../situation.js';
import { stateAfter } from './projection.js';
import type { Scope } from './scope.js';
import { describeStep, describeUndo } from './sentences.js';
import { usualRetries, usualTimeout } from './timeouts.js';

/** What the guards made of one action. */
export interface Ruling {
  readonly action: string;
  readonly direction: Direction;
  readonly services: readonly string[];
  readonly asked: number;
  readonly granted: number;
  readonly refused: readonly { readonly refusal: Refusal; readonly service?: string; readonly server?: string }[];
}

export interface DraftOptions {
  readonly ahead?: number;
  /** At most this many servers for an action. */
  readonly most?: number;
  /** Servers that this run must leave alone. */
  readonly excluded: ReadonlySet<string>;
  /** Services that other timers start, and stop, at this same time. */
  readonly starting: ReadonlySet<string>;
  readonly stopping: ReadonlySet<string>;
}

/** A plan being written: its steps so far, and the fleet as they would leave it. */
export class Draft {
  readonly steps: Step[] = [];
  readonly reasons: string[] = [];
  readonly rulings: Ruling[] = [];
  /** Servers as the steps so far leave them. */
  readonly changed = new Map<string, FleetServer>();
  /** Servers that a guard kept from an action, and that later actions therefore leave alone. */
  readonly dropped = new Set<string>();
  /** Some action that changes things has been read, whatever came of it. */
  triedToChange = false;
  /** Spare servers that stand in during a restart. */
  readonly standIns = new Set<string>();
  readonly #guards = new Map<string, ServiceGuard>();

  constructor(
    readonly situation: Situation,
    readonly scope: Scope,
    readonly options: DraftOptions,
  ) {}

  readonly current = (server: FleetServer): FleetServer =>
    (this.changed.size > 0 && this.changed.get(server.name)) || server;

  guardOf(service: string): ServiceGuard {
    if (!this.#guards.has(service)) {
      const servingIn = (other: string): number => (this.options.stopping.has(other) ? 0 : this.servingIn(other));
      this.#guards.set(service, new ServiceGuard(this.situation, service, { ahead: this.options.ahead, servingIn }));
    }
    return this.#guards.get(service)!;
  }

  servingIn(service: string): number {
    const guard = this.#guards.get(service);
    const serves = (server: FleetServer): boolean =>
      isServing(this.current(server).state) && !guard?.hasTakenOut(server);
    return this.situation.fleet.serversOf(service).filter(serves).length;
  }

  /** `own` is the declared action's own timeout and retries. A step with servers is left out when it has none. */
  add(
    effect: Effect,
    service?: string,
    servers?: readonly FleetServer[],
    own: { timeout?: number; retries?: number } = {},
  ): void {
    if (servers?.length === 0) return;
    const settings = this.situation.site.services.get(service ?? '');
    const subject = { service, servers: servers?.map(({ name }) => name) ?? [] };
    this.steps.push({
      ...effect,
      text: describeStep(effect, subject),
      ...subject,
      timeoutMs: own.timeout ?? usualTimeout(effect, settings, servers ?? []),
      retries: own.retries ?? usualRetries(effect),
      undo: describeUndo(effect, subject),
    });
    const hasBalancers = (settings?.balancers?.length ?? 0) > 0;
    for (const chosen of servers ?? []) {
      const server = this.current(chosen);
      const state = stateAfter(server.state, effect.action, this.situation.now, hasBalancers);
      if (state === server.state) continue;
      this.changed.set(server.name, inState(server, state));
      if (isServing(state)) this.guardOf(server.service).restore(server);
    }
  }
}
