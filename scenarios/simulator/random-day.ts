import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import type { Mishap } from '../../execute/simulated/world.js';
import { Fleet, isServing, isStarting } from '../../knowledge/cms/fleet.js';
import { serversWanted } from '../../knowledge/cms/reserve.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { formatTime } from '../../knowledge/model/format.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Step } from '../../knowledge/model/plan.js';
import { DAY_MS, MINUTE_MS } from '../../knowledge/model/time.js';
import { LocalLoop } from '../../workflows/loop/local-loop.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { GuardWatch } from './guard-watch.js';
import { RACKS, randomSite } from './random-site.js';
import { Random } from './random.js';
import { approveFully, tester, waitingPlans } from './simulation.js';

const START = Date.UTC(2027, 0, 18);
const TICK_MS = 300_000;
const mishaps: readonly Mishap[] = ['unavailable', 'failed', 'timeout', 'refused', 'lost-reply', 'ignored'];

export interface DayResult {
  readonly violations: readonly string[];
  readonly plans: readonly PlanRecord[];
  readonly removalsJudged: number;
  readonly mishaps: number;
}

/** One day of a random site, with jumpy need, failing drivers, outages, and people who interfere. */
export class RandomDay {
  readonly site: WholeSite;
  readonly loop: LocalLoop<SimulatedDrivers>;
  readonly #random: Random;
  readonly #watch: GuardWatch;
  readonly #fleet: Fleet;
  readonly #needed = new Map<string, number>();
  readonly #open = new Map<string, Finding>();
  readonly #failureRate: number;
  #mishaps = 0;
  #blindUntil = 0;

  constructor(seed: number) {
    const random = (this.#random = new Random(seed));
    const site = (this.site = randomSite(random));
    this.#fleet = new Fleet(site);
    this.#failureRate = random.pick([0, 0.01, 0.05, 0.15]);
    const stepsOn = (server: string): Step[] =>
      this.loop
        .plans()
        .flatMap(({ plan, status }) => (status.state === 'running' ? plan.steps : []))
        .filter(({ servers }) => servers.includes(server));
    this.#watch = new GuardWatch(
      site,
      () => this.loop.drivers.world,
      () => this.loop.now,
      stepsOn,
    );
    const world = {
      isOn: () => random.chance(0.7),
      poolSize: () => 4,
      drainMs: random.pick([0, 20_000, 2 * MINUTE_MS]),
      shutdownMs: random.pick([0, 20_000]),
    };
    this.loop = new LocalLoop({
      site,
      start: START,
      drivers: (now) => new SimulatedDrivers(site, { ...world, now }),
      observeEveryMs: 3 * TICK_MS,
      sweepEveryMs: TICK_MS,
      onServerStates: (changed, removed) => {
        this.#fleet.update(changed, removed);
        this.#watch.onStates(changed, removed);
      },
    });
    this.loop.drivers.world.mishapFor = (attempt) => {
      this.#watch.onAttempt(attempt);
      if (!random.chance(attempt.action.startsWith('read') ? this.#failureRate / 10 : this.#failureRate))
        return undefined;
      this.#mishaps++;
      return random.pick(mishaps);
    };
  }

  async run(): Promise<DayResult> {
    const { loop } = this;
    await loop.advanceTo(START);
    while (loop.now < START + DAY_MS) {
      for (const service of this.site.services.keys()) this.#measure(service);
      await this.#interfere();
      if (this.#random.chance(0.004)) await loop.outage(loop.now + this.#random.between(1, 90) * MINUTE_MS);
      else await loop.advanceTo(loop.now + this.#random.between(1, 9) * MINUTE_MS);
      await this.#checkPlans();
    }
    return {
      violations: this.#watch.violations,
      plans: loop.plans(),
      removalsJudged: this.#watch.removalsJudged,
      mishaps: this.#mishaps,
    };
  }

  /** Stands in for the analysis, and is far less steady than it. */
  #measure(name: string): void {
    const random = this.#random;
    const time = this.loop.now;
    const service = this.site.services.get(name)!;
    const most = service.max_servers! - 2;
    const last = this.#needed.get(name) ?? 2;
    const needed = random.chance(0.02)
      ? random.between(0, most)
      : Math.min(most, Math.max(0, last + (random.chance(0.08) ? random.pick([-1, 1]) : 0)));
    this.#needed.set(name, needed);
    if (random.chance(0.005)) this.#blindUntil = time + random.between(5, 60) * MINUTE_MS;
    const servers = this.#fleet.serversOf(name);
    const wanted = serversWanted(service, servers, needed);
    const need = {
      service: name,
      time,
      fresh: time >= this.#blindUntil,
      load: needed * 90,
      peak: needed * 100,
      capacityPerServer: 100,
      needed,
      wanted,
      reasons: [],
    };
    this.#watch.needs.set(name, need);
    this.loop.onNeed(need);

    const serving = servers.filter(({ state }) => isServing(state)).length;
    const starting = servers.filter(({ state }) => isStarting(state)).length;
    const kind = wanted > serving + starting ? 'shortage' : serving > wanted ? 'surplus' : undefined;
    const open = this.#open.get(name);
    if (open && open.kind !== kind) {
      this.#open.delete(name);
      this.loop.onFinding({ change: 'closed', finding: { ...open, time, state: 'closed' } });
    }
    const count = kind === 'shortage' ? wanted - serving - starting : serving - wanted;
    if (!kind || (open?.kind === kind && open.servers === count)) return;
    const id = open?.kind === kind ? open.id : `${name}-${time}`;
    const finding: Finding = {
      id,
      time,
      state: 'open',
      kind,
      service: name,
      servers: count,
      summary: `${name} wants ${wanted}.`,
      evidence: { serving, starting },
    };
    this.#open.set(name, finding);
    this.loop.onFinding({ change: open?.kind === kind ? 'updated' : 'opened', finding });
  }

  async #interfere(): Promise<void> {
    const random = this.#random;
    const { loop } = this;
    const { commands, now } = loop;
    const [person, by] = [tester(), tester().name];
    const until = now + random.between(10, 120) * MINUTE_MS;
    if (random.chance(0.005)) {
      this.#watch.frozenUntil = until;
      await commands.setControls(person, [{ kind: 'freeze', by, until }]);
    }
    if (random.chance(0.008)) {
      this.#watch.hold = { servers: random.between(2, 4), until };
      await commands.setControls(person, [{ kind: 'hold', by, service: 'shop', ...this.#watch.hold }]);
    }
    if (random.chance(0.01)) {
      const server = random.pick([...this.site.servers.keys()]);
      this.#watch.maintenanceUntil.set(server, until);
      await commands.setControls(person, [{ kind: 'maintenance', by, server, until }]);
    }
    if (random.chance(0.005)) await commands.run('patch', person, `patch-${now}`);
    if (random.chance(0.01)) await commands.run('empty-rack', person, `rack-${now}`, { rack: random.pick(RACKS) });
    for (const record of await waitingPlans(loop)) {
      if (random.chance(0.4)) await approveFully(loop, record);
      else if (random.chance(0.05)) await commands.reject(record.plan.id, person);
    }
    for (const { plan, status } of await loop.store.openPlans()) {
      if (status.state === 'running' && !status.stop && random.chance(0.02)) await commands.cancel(plan.id, person);
    }
  }

  async #checkPlans(): Promise<void> {
    const { store, now } = this.loop;
    const broke = (what: string): number => this.#watch.violations.push(`${formatTime(now)} ${what}`);
    const writers = new Map<string, string>();
    for (const { plan, status } of await store.openPlans()) {
      if (status.startedAt === undefined) continue;
      if (plan.approval.required && status.approvals.length < plan.approval.count) broke(`approval: ${plan.operation}`);
      if (now - status.startedAt > DAY_MS / 2) broke(`stuck: ${plan.operation}`);
      for (const { server, state, changed } of (await store.progress(plan.id)).flatMap(({ jobs }) => jobs)) {
        if (server === undefined || state !== 'open' || !changed) continue;
        if ((writers.get(server) ?? plan.id) !== plan.id) broke(`one-writer: ${server}`);
        writers.set(server, plan.id);
      }
    }
  }
}
