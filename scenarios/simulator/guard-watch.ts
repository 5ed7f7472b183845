import type { Attempt, World } from '../../execute/simulated/world.js';
import { formatTime } from '../../knowledge/model/format.js';
import type { Need } from '../../knowledge/model/need.js';
import type { Step } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { WholeSite } from '../../workflows/loop/site.js';

const isShortAbsence = (step: Step): boolean =>
  step.action === 'restart' || (step.action === 'drain' && step.temporary === true);

/**
 * Judges every removal and every start against the simulated world. It shares no code with the guards, and counts in
 * the slow and obvious way, so that it can catch them out.
 */
export class GuardWatch {
  readonly violations: string[] = [];
  readonly needs = new Map<string, Need>();
  hold = { servers: 0, until: 0 };
  frozenUntil = 0;
  readonly maintenanceUntil = new Map<string, number>();
  removalsJudged = 0;
  readonly #states = new Map<string, ServerState>();
  readonly #takenOut = new Set<string>();
  readonly #drains: { service: string; time: number }[] = [];

  constructor(
    private readonly site: WholeSite,
    private readonly world: () => World,
    private readonly now: () => number,
    /** What running plans do to this server. */
    private readonly stepsOn: (server: string) => readonly Step[],
  ) {}

  /** A removal begins when the CMS marks the server as draining. */
  onStates(changed: readonly ServerState[], removed: readonly string[]): void {
    const before = changed.map(({ name }) => this.#states.get(name));
    for (const state of changed) this.#states.set(state.name, state);
    for (const name of removed) this.#states.delete(name);
    for (const [index, { name, service, traffic, power }] of changed.entries()) {
      const was = before[index];
      if (traffic === 'joined' || power !== 'on') this.#takenOut.delete(name);
      if (traffic !== 'draining' || was?.traffic !== 'joined' || was.power !== 'on' || !was.ready) continue;
      const { at_once, per_hour } = this.site.services.get(service)!.limits;
      const time = this.now();
      this.#takenOut.add(name);
      this.#drains.push({ service, time });
      const thisHour = this.#drains.filter((drain) => drain.service === service && time - drain.time < HOUR_MS).length;
      const atOnce = [...this.#states.values()].filter(
        (state) => state.service === service && state.traffic === 'draining' && state.power === 'on',
      );
      if (per_hour && 'servers' in per_hour && thisHour > per_hour.servers) this.#broke('per-hour', name);
      if (at_once && 'servers' in at_once && atOnce.length > at_once.servers) this.#broke('at-once', name);
      this.#judgeRemoval(name, service);
    }
  }

  /** Called before a driver acts. */
  onAttempt({ action, subject }: Attempt): void {
    const service = this.#states.get(subject)?.service;
    const isChange = ['turn-on', 'turn-off', 'restart', 'deprovision', 'join', 'run'].includes(action);
    if (service === undefined || !isChange) return;
    if (this.now() < (this.maintenanceUntil.get(subject) ?? 0)) this.#broke(`maintenance (${action})`, subject);
    if (action !== 'turn-off' && action !== 'deprovision' && action !== 'restart') return;
    if (
      this.world()
        .server(subject)
        .seats.some(({ admitted }) => admitted)
    )
      this.#broke(`drained (${action})`, subject);
    if (action === 'restart') return;
    const stops = this.world().effects.filter(
      (effect) => effect.action === 'turn-off' && effect.subject === subject && this.now() - effect.time < 24 * HOUR_MS,
    );
    if (stops.length >= this.site.services.get(service)!.limits.power_cycles) this.#broke('power-cycles', subject);
    // One that never came to serve, such as a failed start being undone, takes nothing from the service.
    // Nor does the power cycle of one that an ended plan left drained.
    const steps = this.stepsOn(subject);
    const isOnlyRestarted = steps.length > 0 && steps.every((step) => step.action === 'restart');
    if (this.#takenOut.has(subject) && !isOnlyRestarted) this.#judgeRemoval(subject, service);
  }

  #judgeRemoval(server: string, name: string): void {
    this.removalsJudged++;
    const { min_servers, reserve } = this.site.services.get(name)!;
    const time = this.now();
    const need = this.needs.get(name);
    const left = [...this.#states.values()]
      .filter((state) => state.service === name && state.name !== server && state.traffic !== 'draining')
      .filter(
        (state) =>
          this.world().servers.get(state.name)?.isServing && time >= (this.maintenanceUntil.get(state.name) ?? 0),
      )
      .map((state) => this.site.servers.get(state.name))
      .map((listed) => ({ size: (listed?.transactions ?? 100) / 100, rack: listed?.labels.rack }));
    const capacity = (servers: typeof left): number => servers.reduce((sum, { size }) => sum + size, 0);
    let afterLoss: number;
    if ('servers' in reserve) afterLoss = capacity(left.toSorted((a, b) => b.size - a.size).slice(reserve.servers));
    else if ('share' in reserve) afterLoss = capacity(left) / (1 + reserve.share);
    else
      afterLoss = Math.min(
        capacity(left),
        ...left.map(({ rack }) => capacity(left.filter((other) => other.rack !== rack))),
      );

    const window = this.site.freeze_windows.busy;
    const clock = time % (24 * HOUR_MS);
    const broken = {
      protected: this.site.servers.get(server)?.protected,
      maintenance: time < (this.maintenanceUntil.get(server) ?? 0),
      freeze: time < this.frozenUntil,
      'freeze-window': window && 'every' in window && window.from <= clock && clock < window.to,
      'min-servers': left.length < min_servers,
      hold: name === 'shop' && time < this.hold.until && left.length < this.hold.servers,
      need: !need?.fresh || capacity(left) < need.needed!,
      reserve: afterLoss < (need?.needed ?? 0) - 1e-9 && !this.stepsOn(server).some(isShortAbsence),
    };
    for (const [guard, isBroken] of Object.entries(broken)) if (isBroken) this.#broke(guard, server);
  }

  #broke(guard: string, server: string): void {
    this.violations.push(`${formatTime(this.now())} ${guard}: ${server}`);
  }
}
