import type { Fleet, FleetServer } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Row } from '../cql/batch.js';
import type { ModuleContext } from '../module.js';
import type { AnalyzeService, AnalyzeSite } from '../site.js';
import { capacityPerServer, type Capacity } from './capacity-per-server.js';
import { designCost, useAt, type Costed } from './designs.js';
import { costCheck, tTestCheck } from './diagnosis/cost-checks.js';
import { cpuExhaustionCheck, leakCheck, memoryExhaustionCheck } from './diagnosis/growth-checks.js';
import { spikeCheck, unstableCheck } from './diagnosis/noise-checks.js';
import { peerChecks } from './diagnosis/peer-checks.js';
import { report, type Round } from './diagnosis/report.js';
import { judgeSilence, silentKind } from './diagnosis/silence.js';
import { slowdownCheck, type Bottleneck } from './diagnosis/slowdown-check.js';
import { Examined, type Check, type Circumstances } from './diagnosis/verdict.js';
import { NeedPolicy, type NeedPolicyState } from './forecast/need-policy.js';
import { supplyOf, type Supply } from './forecast/supply.js';
import { mixWeight, newMix, observeMix, type MixState } from './mix.js';
import { DEPLOYS_KEPT } from './queries.js';
import type { DeployRow, Results } from './results.js';
import { serviceLines, type ServiceLines } from './service-lines.js';
import { assess, reportGap, workingShare } from './service-need.js';
import { FRESH_INTERVALS, totalsOf, type Totals } from './totals.js';

/** Intervals between reviews of every server, when no statistic has news. */
const REVIEW_EVERY = 6;
/** Reviews during which a pool's learned line still follows its members. */
const POOL_LEARNING = 1500;

/** Plain data, for a checkpoint. */
export interface WatchState {
  /** The next tick, and the latest time for the next review. */
  due: number;
  reviewDue: number;
  reviews: number;
  readonly mix: MixState;
  lines?: ServiceLines;
  poolLine?: Circumstances['poolLine'];
  totals?: Totals;
  readonly waiting: Map<string, number>;
  readonly unlikeSince: Map<string, number>;
  /** Those that came too late or too early for the queries. */
  untimelyDeploys: readonly DeployRow[];
}

export interface SavedWatch {
  readonly state: WatchState;
  readonly policy: NeedPolicyState;
}

/** What one tick gives every service. */
export interface Tick {
  readonly time: number;
  readonly fleet: Fleet;
  readonly results: Results;
  /** Since when Headroom has been able to hear samples. */
  readonly listening: number;
  openOf(service: string): readonly Finding[];
  bottleneckBehind(service: string): Bottleneck | undefined;
}

function checksOf({ detection: { method, direction } }: AnalyzeService): Check[] {
  const test = method === 't-test' ? tTestCheck : costCheck;
  const resources = ['cpu', 'memory'] as const;
  const onSide = (side: 1 | -1, isWanted: boolean): Check[] =>
    resources.map((resource) => ({ ...test(resource, side), ...(!isWanted && { judge: () => 'clear' as const }) }));
  return [
    ...onSide(1, direction !== 'below'),
    ...onSide(-1, direction !== 'above'),
    ...[leakCheck, memoryExhaustionCheck, cpuExhaustionCheck, spikeCheck],
    ...resources.map(unstableCheck),
  ];
}

/** The analysis of one service: a tick an interval for its load and need, and a review of its servers when one is due. */
export class ServiceWatch {
  readonly policy: NeedPolicy;
  readonly state: WatchState;
  private checks: Check[];
  private supply: Supply | undefined;

  constructor(
    private readonly context: ModuleContext,
    public service: AnalyzeService,
    site: AnalyzeSite,
    saved?: SavedWatch,
  ) {
    this.policy = new NeedPolicy(service, site, saved?.policy);
    this.state = saved?.state ?? {
      due: NaN,
      reviewDue: 0,
      reviews: 0,
      mix: newMix(),
      waiting: new Map(),
      unlikeSince: new Map(),
      untimelyDeploys: [],
    };
    this.checks = checksOf(service);
  }

  configure(service: AnalyzeService, site: AnalyzeSite): void {
    if (service.interval !== this.service.interval) this.state.due = NaN;
    this.service = service;
    this.policy.configure(service, site);
    this.checks = checksOf(service);
    this.fleetChanged();
  }

  fleetChanged(): void {
    this.supply = undefined;
    this.state.reviewDue = 0;
  }

  noteUntimely({ service, time, version = null }: DeployRow): void {
    this.state.untimelyDeploys = [...this.state.untimelyDeploys, { service, time, version }].slice(-DEPLOYS_KEPT);
    this.state.reviewDue = 0;
  }

  save(): SavedWatch {
    return { state: this.state, policy: this.policy.checkpoint() };
  }

  /** Gives the service's row of the `services` stream. */
  tick(tick: Tick): Row {
    const { service, state, context } = this;
    const { time, fleet, results } = tick;
    const servers = fleet.serversOf(service.name);
    const totals = (state.totals = totalsOf(servers, results.latest, time - FRESH_INTERVALS * service.interval));
    const cpuCost = this.costOf('cpu', totals);
    const classLoads = results.classLoads.get(service.name);
    if (classLoads) observeMix(state.mix, time, classLoads, this.isBusyEnough(totals) ? cpuCost : null);

    const supply = (this.supply ??= supplyOf(fleet, service.name));
    const working = workingShare(totals, state.lines);
    const round: Round = {
      book: context.book,
      circumstances: this.circumstances(time, results),
      open: tick.openOf(service.name),
      waiting: state.waiting,
    };
    if (totals.reporting < servers.length || round.open.length > 0) this.listen(tick, round, servers);
    if (time >= state.reviewDue || service.detection.method === 't-test') {
      const carriable = this.capacity(time, servers)?.now ?? Infinity;
      this.review(
        tick,
        round,
        servers,
        working * (totals.transactions ?? 0) >= 0.9 * carriable * supply.servingSize,
        working < 1,
      );
    }

    const capacity = this.capacity(time, servers);
    const demand = { time, totals, working, capacity, supply };
    const assessment = assess(this.policy, demand);
    if (!context.book.quiet) context.outputs.need(assessment.need);
    reportGap(context.book, assessment, demand, service);
    const { band } = assessment;
    return {
      time,
      service: service.name,
      transactions: totals.transactions,
      users: totals.users,
      cpu: totals.cpu,
      memory: totals.memory,
      latency: totals.latency,
      cpu_cost: cpuCost,
      memory_cost: service.design.memory?.model === 'heap' ? null : this.costOf('memory', totals),
      reporting: totals.reporting,
      serving: supply.serving,
      capacity: capacity && capacity.now * supply.servingSize,
      forecast: band?.expected,
      forecast_low: band?.low,
      forecast_high: band?.high,
    };
  }

  circumstances(time: number, results: Results): Circumstances {
    const { service, state } = this;
    const hasClasses = this.hasClasses(time);
    const weight = (resource: Costed): number => (hasClasses ? mixWeight(state.mix, service, resource, 'present') : 1);
    return {
      time,
      service,
      get deploys() {
        return [...(results.deploys.get(service.name) ?? []), ...state.untimelyDeploys].sort((a, b) => a.time - b.time);
      },
      hasClasses,
      mix: { cpu: weight('cpu'), memory: weight('memory') },
      poolLine: state.poolLine,
    };
  }

  examine(server: FleetServer, time: number, results: Results): Examined {
    const heard = results.latest.get(server.name)?.time ?? -Infinity;
    const { interval, detection } = this.service;
    return new Examined(server, heard > time - FRESH_INTERVALS * interval, results, detection.window);
  }

  private hasClasses(time: number): boolean {
    return time - this.state.mix.lastSeen <= 30 * this.service.interval;
  }

  private costOf(resource: Costed, { loadEach, [resource]: use }: Totals): number | null {
    const idle =
      this.service.design[resource]?.idle ?? (resource === 'cpu' ? this.state.lines?.usualCpu?.idle : 0) ?? 0;
    return use === null || !loadEach ? null : (use - idle) / loadEach;
  }

  /** At night the cost of a transaction is mostly error in the idle cost. */
  private isBusyEnough({ cpu }: Totals): boolean {
    return cpu !== null && cpu >= 2 * (this.service.design.cpu?.idle ?? 2);
  }

  private capacity(time: number, servers: readonly FleetServer[]): Capacity | undefined {
    const { service, state, context } = this;
    const running = servers.filter(({ state }) => state.power !== 'off');
    const drifts = (resource: Costed): boolean => {
      const subject = { kind: 'cost-drift', service: service.name, resource } as const;
      const isAlone = running.length === 1 && context.book.get({ ...subject, server: running[0]!.name }) !== undefined;
      return isAlone || context.book.get(subject) !== undefined;
    };
    return capacityPerServer({
      service,
      hardware: service.pool?.server ?? servers[0]?.hardware ?? {},
      lines: state.lines,
      mix: this.hasClasses(time) ? state.mix : undefined,
      drifts: { cpu: drifts('cpu'), memory: drifts('memory') },
    });
  }

  private listen({ time, results, listening }: Tick, round: Round, all: readonly FleetServer[]): void {
    const servers = all.filter(({ state }) => state.power !== 'off');
    report(
      silentKind,
      round,
      servers.map(({ name }) => name),
      (index, open) => {
        const server = servers[index]!;
        return judgeSilence(
          server,
          this.service,
          results.latest.get(server.name)?.time,
          listening,
          time,
          open !== undefined,
        );
      },
    );
  }

  private review(
    tick: Tick,
    round: Round,
    all: readonly FleetServer[],
    isOverloaded: boolean,
    isWaiting: boolean,
  ): void {
    const { service, state } = this;
    const { time, results } = tick;
    const { circumstances } = round;
    state.reviewDue = (Math.floor(time / (REVIEW_EVERY * service.interval)) + 1) * REVIEW_EVERY * service.interval;
    const named = new Set(round.open.flatMap(({ affected }) => affected ?? []));
    const servers = all
      .filter(({ name, state }) => state.power !== 'off' && (results.latest.get(name) || named.has(name)))
      .map((server) => this.examine(server, time, results));
    const names = servers.map(({ server }) => server.name);
    const checks = [
      ...this.checks,
      ...peerChecks(servers, circumstances, state.unlikeSince),
      slowdownCheck(isOverloaded, () => tick.bottleneckBehind(service.name)),
    ];
    for (const check of checks) {
      report(check, round, names, (index, open) => {
        const examined = servers[index]!;
        // Nothing new is said of a server that has gone quiet.
        return examined.isFresh ? check.judge(examined, circumstances, open) : 'unknown';
      });
    }
    // Requests that only wait teach nothing about what a server carries.
    if (!isWaiting) state.lines = serviceLines(servers, circumstances, state.lines);
    if (service.pool && designCost(service, 'cpu') === undefined) this.learnPoolLine();
  }

  /** Members come and go, so the pool keeps the line by which each new generation is judged. */
  private learnPoolLine(): void {
    const { state, service } = this;
    const line = state.lines?.cpu;
    if (!line || ++state.reviews < 20) return;
    const kept = state.poolLine;
    const isAlike =
      !kept || Math.abs(useAt(line, line.load) / useAt(kept, line.load) - 1) < service.detection.tolerance / 2;
    const isOtherLoad = kept && (line.load > 2 * kept.load || line.load < kept.load / 2);
    if (
      (isAlike && state.reviews < POOL_LEARNING) ||
      (isOtherLoad && state.lines!.excess < service.detection.tolerance / 2)
    )
      state.poolLine = line;
  }
}
