import type { FleetServer } from '../../knowledge/cms/fleet.js';
import { formatCount, formatDuration, formatTime } from '../../knowledge/model/format.js';
import type { ServerChange } from '../../knowledge/model/controls.js';
import type { Action } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { Amount } from '../dsl/actions.js';
import type { PlanService } from '../site.js';
import type { Situation } from '../situation.js';
import type { Refusal } from './refusal.js';
import type { Rivals } from './rivals.js';

/** A share is rounded up, so that a small service can still be worked on; the floors keep it from zero. */
export const serversIn = (amount: Amount, total: number): number =>
  'servers' in amount ? amount.servers : Math.max(1, Math.ceil(amount.share * total - 1e-9));

/** How fast a service may be disturbed, and how much of that is already used. */
export class Pace {
  readonly atOnce: number;
  readonly perHour: number;
  readonly cooldown: Refusal | undefined;
  #drainsThisHour = 0;
  #stopsToday: Map<string, number> | undefined;

  constructor(
    private readonly situation: Situation,
    private readonly service: PlanService,
    private readonly servers: readonly FleetServer[],
    private readonly rivals: Rivals,
    self: string | undefined,
  ) {
    const { now } = situation;
    const { at_once, per_hour, cooldown } = service.limits;
    this.atOnce = at_once ? serversIn(at_once, servers.length) : Math.max(25, Math.ceil(servers.length / 4));
    this.perHour = per_hour ? serversIn(per_hour, servers.length) : Math.max(25, servers.length);
    const rest = cooldown ?? servers.reduce((longest, { hardware }) => Math.max(longest, hardware.boot), 0);
    let grewAt = -Infinity;
    const drained = new Set<string>();
    for (const { time, action, plan, server } of this.#changesWithin(Math.max(HOUR_MS, rest))) {
      // An undo may stop a server with no drain step before it.
      const isStop = action === 'turn-off' || action === 'deprovision';
      if (now - time < HOUR_MS && (action === 'drain' || (isStop && !drained.has(server)))) this.#drainsThisHour++;
      if (action === 'drain') drained.add(server);
      if (action === 'join') drained.delete(server);
      if ((action === 'turn-on' || action === 'provision') && plan !== self) grewAt = Math.max(grewAt, time);
    }
    if (rivals.growing) {
      this.cooldown = { guard: 'cooldown', reason: `${service.name} is growing, by ${rivals.growing.operation}.` };
    } else if (now < grewAt + rest) {
      const reason = `${service.name} has just grown, so nothing is removed for ${formatDuration(rest)}, until ${formatTime(grewAt + rest)}.`;
      this.cooldown = { guard: 'cooldown', reason };
    }
  }

  /** How many more may be disrupted now, beside those that are already. */
  room(): number {
    const isDisrupted = ({ name, state }: FleetServer): boolean =>
      state.power === 'stopping' ||
      (state.power !== 'off' &&
        (state.traffic === 'draining' || (state.traffic === 'drained' && this.rivals.removes.has(name))));
    return this.atOnce - this.servers.reduce((sum, server) => sum + Number(isDisrupted(server)), 0);
  }

  get atOnceLimit(): Refusal {
    return {
      guard: 'at-once',
      reason: `At most ${formatCount(this.atOnce, 'server')} of ${this.service.name} may be disrupted at once.`,
    };
  }

  get perHourLimit(): Refusal {
    return {
      guard: 'per-hour',
      reason: `At most ${formatCount(this.perHour, 'server')} of ${this.service.name} may be taken out in an hour.`,
    };
  }

  get isHourSpent(): boolean {
    return this.#drainsThisHour >= this.perHour;
  }

  countDrain(): void {
    this.#drainsThisHour++;
  }

  wornOut(server: string): Refusal | undefined {
    const most = this.service.limits.power_cycles;
    if (!this.#stopsToday) {
      const stops = (this.#stopsToday = new Map<string, number>());
      for (const change of this.#changesWithin(24 * HOUR_MS, 'turn-off'))
        stops.set(change.server, (stops.get(change.server) ?? 0) + 1);
    }
    if ((this.#stopsToday.get(server) ?? 0) < most) return undefined;
    return { guard: 'power-cycles', reason: `A server is powered off at most ${formatCount(most, 'time')} a day.` };
  }

  #changesWithin(ms: number, action?: Action): ServerChange[] {
    const { activity, now } = this.situation;
    return activity.changes.filter(
      (change) =>
        now - change.time < ms &&
        (action ?? change.action) === change.action &&
        change.service === this.service.name &&
        !change.failed,
    );
  }
}
