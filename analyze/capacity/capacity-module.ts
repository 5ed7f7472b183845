import { inDependencyOrder } from '../../knowledge/cms/dependencies.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { serviceStream, type InputStream } from '../../knowledge/model/streams.js';
import { batchFromRows, type Batch, type Row } from '../cql/batch.js';
import type { AnalysisModule, ModuleContext } from '../module.js';
import type { AnalyzeSite } from '../site.js';
import { designRow } from './designs.js';
import { bottleneckBehind } from './diagnosis/slowdown-check.js';
import { weightRows } from './mix.js';
import { capacityQueries } from './queries.js';
import { withoutImpossible } from './refusal.js';
import { Results, type DeployRow, type ServerIndexes } from './results.js';
import { ServiceWatch, type SavedWatch, type Tick } from './service-watch.js';
import { statusOf, type ServerStatus } from './status.js';

interface Kept {
  /** As they were given. */
  readonly states: Map<string, ServerState>;
  /** Servers whose driver has not said whether they are on, but which send samples. */
  readonly heard: Set<string>;
  readonly deployed: Map<string, number>;
  listening: number;
}

interface Saved {
  readonly kept: Kept;
  readonly watches: Map<string, SavedWatch>;
}

const nextMultiple = (after: number, step: number): number => (Math.floor(after / step) + 1) * step;

/** Capacity analysis: the generated queries, and a watch on each service that reads them once an interval. */
export class CapacityModule implements AnalysisModule<Saved> {
  private site!: AnalyzeSite;
  private fleet!: Fleet;
  /** Each service comes after those it depends on. */
  private watches = new Map<string, ServiceWatch>();
  private kept: Kept = { states: new Map(), heard: new Set(), deployed: new Map(), listening: NaN };
  private readonly indexes: ServerIndexes = new Map();
  private rows: Row[] = [];
  private weights = '';
  private areDesignsStale = true;
  private hasUnknownPower = false;
  private due = Infinity;
  private isSubscribed = false;

  constructor(private readonly context: ModuleContext) {}

  setSite(site: AnalyzeSite, saved?: ReadonlyMap<string, SavedWatch>): void {
    const { context } = this;
    this.site = site;
    context.statements.set('capacity', capacityQueries(site));
    if (!this.isSubscribed) context.engine.subscribe<DeployRow>('recent_deploys', ({ row }) => this.noteDeploy(row));
    this.isSubscribed = true;
    const watches = inDependencyOrder(site, site.services.keys()).map((name) => {
      const service = site.services.get(name)!;
      const watch = saved ? undefined : this.watches.get(name);
      watch?.configure(service, site);
      return [name, watch ?? new ServiceWatch(context, service, site, saved?.get(name))] as const;
    });
    this.watches = new Map(watches);
    this.fleet = new Fleet(site);
    this.updateFleet([...this.kept.states.keys(), ...this.kept.heard], []);
    this.due = -Infinity;
  }

  noteUntimely(deploy: DeployRow): void {
    this.watches.get(deploy.service)?.noteUntimely(deploy);
  }

  /** A statistic has reached a conclusion. */
  reviewSoon(): void {
    for (const { state } of this.watches.values()) state.reviewDue = 0;
  }

  setServerStates(changed: readonly ServerState[], removed: readonly string[]): void {
    const { states, heard } = this.kept;
    for (const state of changed) states.set(state.name, state);
    for (const { name, power } of changed) if (power !== 'unknown') heard.delete(name);
    for (const name of removed) for (const kept of [states, heard]) kept.delete(name);
    this.updateFleet(
      changed.map(({ name }) => name),
      removed,
    );
  }

  prepare(stream: InputStream, batch: Batch): Batch {
    return stream === 'samples' || stream === 'classes' ? withoutImpossible(batch) : batch;
  }

  nextDue(now: number): number {
    if (this.areDesignsStale) this.writeTables();
    if (this.due > now) return this.due;
    if (Number.isNaN(this.kept.listening)) this.kept.listening = now;
    // With no service left there are no ticks, but their findings must still close.
    this.due =
      this.watches.size === 0 && this.context.book.ofServices().length > 0 && !this.context.book.quiet
        ? now + 1
        : Infinity;
    for (const { state, service } of this.watches.values()) {
      if (!(state.due > now)) state.due = nextMultiple(now, service.interval);
      this.due = Math.min(this.due, state.due);
    }
    return this.due;
  }

  advance(time: number): void {
    if (time < this.due) return;
    const { book, engine } = this.context;
    const results = new Results(engine, this.indexes);
    if (this.hasUnknownPower) this.noteHeard(results, time);
    const open = Map.groupBy(book.ofServices(), ({ service }) => service);
    for (const [service, findings] of open)
      if (!this.watches.has(service!)) findings.forEach((finding) => book.close(time, finding));

    const openNow = (name: string): Finding[] => book.ofServices().filter(({ service }) => service === name);
    const tick: Tick = {
      time,
      fleet: this.fleet,
      results,
      listening: this.kept.listening,
      openOf: (name) => open.get(name) ?? [],
      bottleneckBehind: (name) =>
        bottleneckBehind(this.site, name, openNow, (tier) => this.watches.get(tier)!.state.totals?.cpu ?? null),
    };
    for (const watch of this.watches.values()) if (watch.state.due === time) this.rows.push(watch.tick(tick));
    if (results.classLoads.size > 0) this.writeWeights();
    if (this.rows.length >= 10_000) this.flush();
  }

  flush(): void {
    if (this.rows.length > 0 && !this.context.book.quiet)
      this.context.outputs.services(batchFromRows(serviceStream.columns, this.rows));
    this.rows = [];
  }

  resume(time: number): void {
    this.kept.listening = time;
    // Nothing was heard in between, so there is nothing to say of it.
    for (const { state, service } of this.watches.values()) state.due = nextMultiple(time, service.interval);
    this.due = -Infinity;
  }

  warmLoad(service: string, times: Float64Array, loads: Float64Array): void {
    this.watches.get(service)?.policy.warm(times, loads);
  }

  serverStatus(): ServerStatus[] {
    const { engine } = this.context;
    const results = new Results(engine, this.indexes);
    return [...this.watches.values()].flatMap((watch) => {
      const circumstances = watch.circumstances(engine.time, results);
      return this.fleet.serversOf(watch.service.name).flatMap((server) => {
        const latest = results.latest.get(server.name);
        return latest ? [statusOf(latest, watch.examine(server, engine.time, results), circumstances)] : [];
      });
    });
  }

  save(): Saved {
    return { kept: this.kept, watches: new Map([...this.watches].map(([name, watch]) => [name, watch.save()])) };
  }

  restore({ kept, watches }: Saved): void {
    this.kept = kept;
    const reviews = new Map([...watches].map(([name, { state }]) => [name, state.reviewDue]));
    this.setSite(this.site, watches);
    for (const [name, { state }] of this.watches) state.reviewDue = reviews.get(name) ?? 0;
  }

  private updateFleet(changed: readonly string[], removed: readonly string[]): void {
    const { states, heard } = this.kept;
    const effective = changed.flatMap((name) => {
      const state = states.get(name) ?? this.fleet.server(name)?.state;
      if (!state) return [];
      return heard.has(name) ? { ...state, power: 'on' as const, ready: true } : state;
    });
    this.fleet.update(effective, removed);
    this.hasUnknownPower = this.fleet.all().some(({ state }) => state.power === 'unknown');
    this.areDesignsStale = true;
    const services = new Set(effective.map(({ service }) => service));
    for (const [name, watch] of this.watches) if (services.has(name) || removed.length > 0) watch.fleetChanged();
  }

  private noteHeard(results: Results, time: number): void {
    const heard = this.fleet.all().filter(({ name, service, state }) => {
      const since = Math.max(state.since, time - 2 * this.site.services.get(service)!.interval);
      return state.power === 'unknown' && (results.latest.get(name)?.time ?? -Infinity) > since;
    });
    for (const { name } of heard) this.kept.heard.add(name);
    if (heard.length > 0)
      this.updateFleet(
        heard.map(({ name }) => name),
        [],
      );
  }

  private noteDeploy({ service, time }: DeployRow): void {
    if (!this.watches.has(service) || time <= (this.kept.deployed.get(service) ?? 0)) return;
    this.kept.deployed.set(service, time);
    this.areDesignsStale = true;
  }

  private writeTables(): void {
    const rows = this.fleet
      .all()
      .map(({ name, service, hardware, state }) =>
        designRow(this.site.services.get(service)!, name, hardware, state.since, this.kept.deployed.get(service)),
      );
    this.context.engine.replace('designs', rows);
    this.areDesignsStale = false;
    this.writeWeights();
  }

  private writeWeights(): void {
    const rows = [...this.watches.values()].flatMap(({ state, service }) => weightRows(state.mix, service));
    const text = JSON.stringify(rows);
    if (text !== this.weights) this.context.engine.replace('class_weights', rows);
    this.weights = text;
  }
}
