import { Fleet, isServing, isStarting, type FleetServer } from '../../knowledge/cms/fleet.js';
import { noControls, type OpenPlan, type ServerChange } from '../../knowledge/model/controls.js';
import type { Need } from '../../knowledge/model/need.js';
import type { Action, Plan, Step, Trigger } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { drainsToCancel, guardStep } from '../guards/step-guard.js';
import { planOperation } from '../planner/planner.js';
import { stateAfter } from '../planner/projection.js';
import { nextAttempt } from '../planner/next-attempt.js';
import type { PlanSite } from '../site.js';
import type { Situation } from '../situation.js';
import { overtakenBy, type Firing } from '../timers/firings.js';
import { modeOf, PowerTally } from './power-tally.js';

const RETRY_MS = 300_000;

interface Run {
  readonly plan: Plan;
  readonly open: OpenPlan;
  /** Servers that a guard refused, which later steps leave alone. */
  readonly dropped: Set<string>;
}

export const restingState = (name: string, service: string, isOn: boolean): ServerState => ({
  name,
  service,
  power: isOn ? 'on' : 'off',
  traffic: isOn ? 'joined' : 'drained',
  ready: isOn,
  maintenance: false,
  since: 0,
});

/** The live planner and guards, on paper: every plan is approved at once, and only boots and waits take time. */
export class Rehearsal {
  readonly fleet: Fleet;
  readonly needs = new Map<string, Need>();
  /** By service. */
  readonly tallies = new Map<string, PowerTally>();
  readonly starts = new Map<string, number>();
  /** How many plans each guard cut short or blocked. */
  readonly objections = new Map<string, number>();
  /** Rises whenever a server changes. */
  revision = 0;
  /** By service, since a step's guards read only their own service's. */
  readonly #changes = new Map<string, ServerChange[]>();
  readonly #runs = new Set<Run>();
  readonly #agenda: { readonly time: number; readonly act: () => void }[] = [];
  #membersMade = 0;

  /** `beforeChange` is called with the time, before anything happens at it. */
  constructor(
    private readonly site: PlanSite,
    states: Iterable<ServerState>,
    public now: number,
    private readonly beforeChange?: (time: number) => void,
  ) {
    this.fleet = new Fleet(site, states);
    for (const name of site.services.keys()) {
      this.tallies.set(name, new PowerTally());
      this.#changes.set(name, []);
    }
    for (const server of this.fleet.all()) this.tallies.get(server.service)!.add(server, modeOf(server.state));
  }

  get situation(): Situation {
    const [first = [], ...others] = this.#changes.values();
    return this.#situationAfter(others.length === 0 ? first : first.concat(...others));
  }

  #situationAfter(changes: readonly ServerChange[]): Situation {
    const { site, fleet, needs, now } = this;
    const activity = { plans: Array.from(this.#runs, ({ open }) => open), changes };
    return { site, fleet, needs, controls: noControls, activity, now, simulated: true };
  }

  /** Finishes the boots and waits that end by then. */
  advanceTo(time: number): void {
    while (this.#agenda.length > 0 && this.#agenda[0]!.time <= time) {
      const next = this.#agenda.shift()!;
      this.#moveClock(next.time);
      next.act();
    }
    this.#moveClock(time);
  }

  fire({ time, operation }: Firing): void {
    this.advanceTo(time);
    this.start(operation, { kind: 'timer', due: time });
  }

  /** Says whether a plan began. */
  start(operation: string, trigger: Trigger, attempt = 1): boolean {
    for (const changes of this.#changes.values()) {
      const kept = changes.findIndex(({ time }) => time > this.now - DAY_MS);
      if (kept !== 0) changes.splice(0, kept < 0 ? changes.length : kept);
    }
    const decision = planOperation(this.situation, operation, trigger, attempt);
    if (decision.kind === 'nothing') return false;
    const { plan } = decision;
    for (const { guard, verdict } of plan.guards) {
      if (verdict === 'limited' || verdict === 'blocked')
        this.objections.set(guard, (this.objections.get(guard) ?? 0) + 1);
    }
    const { id, impact, notBefore } = plan;
    const open: OpenPlan = { id, operation, trigger, impact, notBefore, state: 'running', startedAt: this.now };
    const run = { plan, open, dropped: new Set<string>() };
    this.#runs.add(run);
    this.#continue(run, 0);
    return decision.state !== 'blocked';
  }

  /** Puts back the drained servers that present need wants. */
  cancelDrains(): void {
    for (const run of this.#runs) {
      if (run.plan.impact.every(({ removes }) => removes.length === 0)) continue;
      for (const name of drainsToCancel(this.situation, run.plan)) {
        run.dropped.add(name);
        this.#apply(name, 'join');
      }
    }
  }

  #moveClock(time: number): void {
    this.beforeChange?.(time);
    this.now = time;
  }

  #after(delayMs: number, act: () => void): void {
    const time = this.now + delayMs;
    this.#agenda.splice(this.#agenda.findLastIndex((entry) => entry.time <= time) + 1, 0, { time, act });
  }

  #continue(run: Run, first: number): void {
    const { plan } = run;
    for (let index = first; index < plan.steps.length; index++) {
      const takesMs = this.#perform(run, plan.steps[index]!);
      if (takesMs !== undefined) return this.#after(takesMs, () => this.#continue(run, index + 1));
    }
    this.#runs.delete(run);
    const again = nextAttempt(plan, run.dropped.size, { steps: plan.steps.length, dropped: run.dropped });
    if (again?.kind !== 'timer') return;
    this.#after(RETRY_MS, () => {
      if (!overtakenBy(this.site, plan.operation, again.due, this.now))
        this.start(plan.operation, again, plan.attempt + 1);
    });
  }

  /** Returns how long the step takes, if it takes time. */
  #perform(run: Run, step: Step): number | undefined {
    const { action } = step;
    if (action === 'wait') return step.durationMs;
    if (action === 'run' || action === 'notify' || action === 'verify' || action === 'reconfigure') return undefined;
    const changes = this.#changes.get(step.service!)!;
    const verdict = guardStep(
      this.#situationAfter(changes),
      run.plan,
      step,
      step.servers.filter((name) => !run.dropped.has(name)),
    );
    for (const { server } of verdict.refused) run.dropped.add(server);
    for (const name of verdict.rejoin) this.#apply(name, 'join');
    if (verdict.blocked) return undefined;
    const names = step.servers.length > 0 ? verdict.allowed : this.#membersFor(step, verdict.count ?? 0);
    let longest: number | undefined;
    for (const name of names) {
      const { state, hardware, service } = this.fleet.server(name)!;
      changes.push({ time: this.now, server: name, service, action, plan: run.plan.id });
      const boots = action === 'restart' || ((action === 'turn-on' || action === 'provision') && state.power === 'off');
      if (!boots) {
        this.#apply(name, action);
        continue;
      }
      if (action !== 'restart') this.starts.set(service, (this.starts.get(service) ?? 0) + 1);
      this.#set({ ...state, power: action === 'restart' ? 'on' : 'starting', ready: false, since: this.now });
      this.#after(hardware.boot, () => this.#apply(name, action === 'provision' ? 'join' : action));
      longest = Math.max(longest ?? 0, hardware.boot);
    }
    return longest;
  }

  /** A pool's floor is taken as its size, since what its own autoscaler would add is not known. */
  #membersFor(step: Step, count: number): string[] {
    const service = step.service!;
    const present = this.fleet.serversOf(service).filter(({ state }) => isServing(state) || isStarting(state));
    if (step.action === 'deprovision')
      return present.slice(step.floor ?? present.length - count).map(({ name }) => name);
    if (step.action !== 'provision') return [];
    const length = step.floor === undefined ? count : Math.max(0, step.floor - present.length);
    const names = Array.from({ length }, () => `${service}-new${++this.#membersMade}`);
    this.fleet.update(names.map((name) => restingState(name, service, false)));
    for (const name of names) this.#tally(this.fleet.server(name)!, 1);
    return names;
  }

  #apply(name: string, action: Action): void {
    const server = this.fleet.server(name);
    // A server that was stopped while it booted does not come up.
    if (!server || (server.state.power === 'off' && action !== 'deprovision')) return;
    if (action === 'deprovision') {
      this.#tally(server, -1);
      this.fleet.update([], [name]);
      this.revision++;
      return;
    }
    const hasBalancers = Boolean(this.site.services.get(server.service)!.balancers?.length);
    this.#set(stateAfter(server.state, action, this.now, hasBalancers));
  }

  #set(state: ServerState): void {
    const before = this.fleet.server(state.name)!;
    this.fleet.update([state]);
    this.tallies.get(before.service)!.move(before, modeOf(before.state), modeOf(state));
    this.revision++;
  }

  #tally(server: FleetServer, sign: 1 | -1): void {
    this.tallies.get(server.service)!.add(server, modeOf(server.state), sign);
  }
}
