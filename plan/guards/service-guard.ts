import { dependentsOf } from '../../knowledge/cms/dependencies.js';
import { isServing, isStarting, type FleetServer } from '../../knowledge/cms/fleet.js';
import { CapacityTally } from '../../knowledge/cms/reserve.js';
import { formatCount } from '../../knowledge/model/format.js';
import type { Action } from '../../knowledge/model/plan.js';
import type { PlanService } from '../site.js';
import type { Situation } from '../situation.js';
import { Floors } from './floors.js';
import { closedGate, closedWindow, rivalAutoscaler } from './gates.js';
import { Pace } from './pace.js';
import type { Direction, Refusal } from './refusal.js';
import { Rivals } from './rivals.js';
import { cutsPower, forbidden, inMaintenance, unknownPower } from './server-rules.js';

export interface GuardOptions {
  /** The plan being judged. */
  readonly plan?: string;
  /** Its time, when it is made in advance: what may change by then is left to the check before each step. */
  readonly ahead?: number;
  /** How many servers of another service will be serving; by default, those that are. */
  readonly servingIn?: (service: string) => number;
}

export interface Removal {
  /** What the server is taken out for. */
  readonly action: Action;
  readonly temporary?: boolean;
  /** This plan has drained it already, so the limits on pace were met then. */
  readonly isResumed?: boolean;
}

/**
 * Every guard of one service, for one plan. Servers are put to it one at a time, and it counts those that it admits,
 * so that together they break nothing. The planner and the check before each step both use it.
 */
export class ServiceGuard {
  readonly service: PlanService;
  readonly rivals: Rivals;
  readonly #gates = new Map<Direction, Refusal | undefined>();
  /** Servers that count as serving, or do not, because of this plan. */
  readonly #moved = new Map<string, boolean>();
  #floors: Floors | undefined;
  #pace: Pace | undefined;
  #tally: CapacityTally | undefined;
  #present: number | undefined;
  #room: number | undefined;

  constructor(
    private readonly situation: Situation,
    service: string,
    private readonly options: GuardOptions = {},
  ) {
    this.service = situation.site.services.get(service)!;
    this.rivals = new Rivals(
      options.ahead === undefined ? situation : { ...situation, now: -Infinity },
      service,
      options.plan,
    );
  }

  get floors(): Floors {
    return (this.#floors ??= new Floors(this.situation, this.service, this.options.ahead));
  }

  get pace(): Pace {
    const { situation, service, options } = this;
    const then = options.ahead === undefined ? situation : { ...situation, now: options.ahead };
    return (this.#pace ??= new Pace(then, service, situation.fleet.serversOf(service.name), this.rivals, options.plan));
  }

  /** The servers that can be relied on: serving, and not being taken out by an earlier plan. */
  get tally(): CapacityTally {
    if (!this.#tally) {
      const { removes } = this.rivals;
      const serving = this.situation.fleet.serving(this.service.name);
      this.#tally = new CapacityTally(
        this.service.reserve,
        removes.size > 0 ? serving.filter(({ name }) => !removes.has(name)) : serving,
      );
    }
    return this.#tally;
  }

  /** The servers that serve or are on their way. */
  get present(): number {
    if (this.#present === undefined) {
      const { rivals } = this;
      let count = 0;
      for (const { name, state } of this.situation.fleet.serversOf(this.service.name)) {
        if (
          isServing(state) ||
          (isStarting(state) ? !rivals.isLeaving(name) : rivals.adds.size > 0 && rivals.adds.has(name))
        )
          count++;
      }
      this.#present = Math.max(rivals.promised, count);
    }
    return this.#present;
  }

  /** How many servers this plan may disrupt at once. */
  get room(): number {
    return (this.#room ??= this.options.ahead === undefined ? this.pace.room() : this.pace.atOnce);
  }

  gate(direction: Direction): Refusal | undefined {
    if (!this.#gates.has(direction)) {
      const { situation, service, options } = this;
      const closed =
        options.ahead === undefined
          ? closedGate(situation, service.name, direction)
          : closedWindow(situation.site, service.name, direction, options.ahead);
      this.#gates.set(direction, closed);
    }
    return this.#gates.get(direction);
  }

  /** Whether this plan may change the server at all. */
  admitWrite(server: FleetServer, action: Action, direction: Direction): Refusal | undefined {
    const refusal = this.gate(direction) ?? forbidden(this.situation, this.service, server, action);
    if (refusal) return refusal;
    if (server.state.maintenance && this.options.ahead === undefined) return inMaintenance;
    const writer = this.rivals.writerOf(server.name);
    // Growth never waits for the rest of a shrink: a server that it has finished with is free.
    if (!writer || (direction === 'growth' && this.rivals.isLeaving(server.name) && this.#hasLeft(server)))
      return undefined;
    return { guard: 'one-writer', reason: `A running plan of ${writer.operation} has it.` };
  }

  admitGrowth(server: FleetServer, action: 'turn-on' | 'join'): Refusal | undefined {
    const refusal = this.admitWrite(server, action, 'growth');
    if (refusal || this.#moved.has(server.name) || isServing(server.state) || isStarting(server.state)) return refusal;
    const full = this.#admitOneMore();
    if (!full) this.#moved.set(server.name, false);
    return full;
  }

  /** How many of `count` new members the pool may have, and why no more. */
  admitMembers(count: number): { readonly count: number; readonly refusal?: Refusal } {
    let refusal = this.gate('growth') ?? rivalAutoscaler(this.situation, this.service.name);
    let admitted = 0;
    while (admitted < count && !(refusal ??= this.#admitOneMore())) admitted++;
    return { count: admitted, refusal };
  }

  admitRemoval(server: FleetServer, { action, temporary = false, isResumed = false }: Removal): Refusal | undefined {
    const { service, situation, pace, tally } = this;
    const refusal =
      this.admitWrite(server, action, 'removal') ??
      (action === 'deprovision' ? rivalAutoscaler(situation, service.name) : undefined) ??
      (server.state.power === 'unknown' && this.options.ahead === undefined ? unknownPower : undefined) ??
      (cutsPower(service, action) ? pace.wornOut(server.name) : undefined);
    if (refusal) return refusal;
    if (!this.#counts(server))
      return temporary || this.#moved.has(server.name) ? undefined : this.#admitStandby(server);

    const hurry = isResumed
      ? undefined
      : ((temporary ? undefined : pace.cooldown) ?? (pace.isHourSpent ? pace.perHourLimit : undefined));
    tally.remove(server);
    const objection =
      this.floors.broken(tally, temporary) ??
      this.floors.doubt ??
      hurry ??
      (tally.count === 0 ? this.#dependedOn() : undefined);
    if (objection) {
      tally.add(server);
      return objection;
    }
    this.#moved.set(server.name, false);
    if (!isResumed) pace.countDrain();
    return undefined;
  }

  /** Whether the floors would hold while the server is away for a short time, and `standIn` serves. */
  canSpare(server: FleetServer, standIn?: FleetServer): boolean {
    const { tally } = this;
    if (!this.#counts(server)) return true;
    tally.remove(server);
    if (standIn) tally.add(standIn);
    const isEnough = !this.floors.broken(tally, true);
    if (standIn) tally.remove(standIn);
    tally.add(server);
    return isEnough;
  }

  hasTakenOut({ name }: FleetServer): boolean {
    return this.#moved.get(name) === false;
  }

  /** From now on the server counts as serving. */
  restore(server: FleetServer): void {
    if (!this.#counts(server)) this.tally.add(server);
    this.#moved.set(server.name, true);
  }

  /** Splits servers into batches of at most `size`, smaller where the rest could not carry the load meanwhile. */
  batchesThatFit(servers: readonly FleetServer[], size: number): FleetServer[][] {
    const batches: FleetServer[][] = [];
    for (let next = 0; next < servers.length;) {
      const batch: FleetServer[] = [];
      const out: FleetServer[] = [];
      for (; next < servers.length && batch.length < size; next++) {
        const server = servers[next]!;
        if (this.#counts(server)) this.tally.remove(out[out.push(server) - 1]!);
        if (batch.length > 0 && this.floors.broken(this.tally, true)) break;
        batch.push(server);
      }
      for (const server of out) this.tally.add(server);
      batches.push(batch);
    }
    return batches;
  }

  #counts({ name, state }: FleetServer): boolean {
    return this.#moved.get(name) ?? (isServing(state) && !this.rivals.removes.has(name));
  }

  #hasLeft({ name, state }: FleetServer): boolean {
    if (state.power === 'off' || this.#moved.has(name)) return true;
    return this.situation.activity.changes.some(({ server, plan }) => server === name && plan === this.options.plan);
  }

  /** A server that is on but not serving may go only if the service is not short without it. */
  #admitStandby(server: FleetServer): Refusal | undefined {
    const isOfUse = server.state.power === 'starting' || (server.state.power === 'on' && server.state.ready);
    return isOfUse ? (this.floors.broken(this.tally) ?? this.floors.doubt) : undefined;
  }

  #admitOneMore(): Refusal | undefined {
    const { name, max_servers = Infinity } = this.service;
    const most = Math.min(max_servers, this.situation.pools?.get(name)?.ceiling ?? Infinity);
    if (this.present >= most)
      return {
        guard: 'max-servers',
        reason: `${name} may have at most ${formatCount(most, 'server')}.`,
        lasting: true,
      };
    this.#present = this.present + 1;
    return undefined;
  }

  #dependedOn(): Refusal | undefined {
    if (this.options.ahead !== undefined) return undefined;
    const { site, fleet } = this.situation;
    const { servingIn = (service) => fleet.serving(service).length } = this.options;
    const user = dependentsOf(site, this.service.name).find((service) => servingIn(service) > 0);
    return user === undefined
      ? undefined
      : { guard: 'dependencies', reason: `${user} is serving and depends on ${this.service.name}.` };
  }
}
