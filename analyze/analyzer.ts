import type { Finding } from '../knowledge/model/finding.js';
import type { ServerState } from '../knowledge/model/server-state.js';
import type { InputStream } from '../knowledge/model/streams.js';
import { CapacityModule } from './capacity/capacity-module.js';
import type { DeployRow } from './capacity/results.js';
import type { ServerStatus } from './capacity/status.js';
import { rowsOf } from './cql/batch.js';
import type { Batch, Engine, EngineOptions, EngineState, HistoryWanted } from './cql/index.js';
import { analysisEngine } from './engine.js';
import { FindingBook } from './finding-book.js';
import { IncidentModule, type SavedIncidents } from './incidents/incident-module.js';
import { RulesModule } from './messages/rules-module.js';
import type { AnalysisModule, AnalyzerOutputs } from './module.js';
import { QueryModule } from './query-module.js';
import { ResultModule } from './result-module.js';
import { readsGenerated } from './site-cql.js';
import type { AnalyzeSite } from './site.js';
import { Statements, streamDeclarations } from './statements.js';

export type { AnalyzerOutputs, ServerStatus };

export interface AnalyzerOptions {
  /** What `checkpoint` gave, perhaps in another version. The analyzer takes it over. */
  readonly checkpoint?: unknown;
  /** The findings open at that point, which are then not announced again. Without it, those in the checkpoint. */
  readonly open?: readonly Finding[];
  /** Runs the site's own CQL. A running Headroom does `only` that, and what it reads, in a thread that can be ended. */
  readonly siteQueries?: 'too' | 'only';
  readonly history?: EngineOptions['history'];
  readonly onRun?: EngineOptions['onRun'];
  readonly streamFunctions?: EngineOptions['streamFunctions'];
}

export interface QueryReport {
  readonly name: string;
  readonly kind: 'stream' | 'table' | 'query';
  /** Why it no longer runs. */
  readonly suspended?: string;
  /** `generated`, or the site's file that holds it. */
  readonly origin: string;
  readonly cql: string;
  readonly plan: string;
  readonly memoryBound: string;
  readonly rowsIn: number;
  readonly rowsOut: number;
  readonly memoryBytes: number;
}

/** Change it when saved state changes its meaning. */
const CHECKPOINT_VERSION = 1;

interface Checkpoint {
  readonly version: number;
  readonly now: number;
  readonly earliest: number;
  readonly engine: EngineState;
  readonly open: Finding[];
  readonly modules: Record<string, unknown>;
}

/** Turns streams into findings and needs. It has no clock and does no I/O, so a replay gives the same results. */
export class Analyzer {
  private readonly engine: Engine;
  private readonly statements: Statements;
  private readonly book: FindingBook;
  private readonly capacity: CapacityModule;
  private readonly siteQueries: QueryModule;
  private readonly results: ResultModule | undefined;
  readonly incidents: IncidentModule;
  private readonly modules: Record<string, AnalysisModule>;
  private readonly isOnlyForQueries: boolean;
  /** The time reached, and until there is one, that of the earliest row. */
  private now = -Infinity;
  private earliest = Infinity;

  constructor(site: AnalyzeSite, outputs: AnalyzerOutputs, options: AnalyzerOptions = {}) {
    const saved = options.checkpoint as Checkpoint | undefined;
    if (saved && saved.version !== CHECKPOINT_VERSION) throw new Error('The checkpoint is from another version.');
    const onSuspend = (query: string, reason: string): void => this.noteSuspension(query, reason);
    this.engine = analysisEngine(
      { onSuspend, history: options.history, onRun: options.onRun, streamFunctions: options.streamFunctions },
      () => this.capacity.reviewSoon(),
    );
    this.statements = new Statements(this.engine);
    this.book = new FindingBook((event) => outputs.finding(event), options.open ?? saved?.open);
    const context = { engine: this.engine, statements: this.statements, book: this.book, outputs };
    this.statements.set('streams', streamDeclarations());
    this.capacity = new CapacityModule(context);
    this.siteQueries = new QueryModule(context);
    this.results = outputs.results && new ResultModule(context, outputs.results);
    this.incidents = new IncidentModule(context, saved?.modules.incidents as SavedIncidents | undefined);
    // The site's own queries come last, since they may read the generated ones.
    this.modules = {
      capacity: this.capacity,
      rules: new RulesModule(context),
      incidents: this.incidents,
      ...(options.siteQueries && { queries: this.siteQueries }),
      ...(this.results && { results: this.results }),
    };
    this.isOnlyForQueries = options.siteQueries === 'only';
    this.setSite(site);
    if (!saved) return;
    this.engine.restore(saved.engine);
    ({ now: this.now, earliest: this.earliest } = saved);
    for (const [name, module] of Object.entries(this.modules))
      if (name in saved.modules) module.restore(saved.modules[name]);
  }

  /** While set, as when warming from history, it learns and raises nothing. */
  get quiet(): boolean {
    return this.book.quiet;
  }

  set quiet(quiet: boolean) {
    this.book.quiet = quiet;
    if (quiet) return;
    // What was inserted meanwhile was not stored, and what was suspended was not reported.
    this.engine.reloadTables();
    for (const { name, reason } of this.engine.stats().queries) if (reason) this.noteSuspension(name, reason);
  }

  /** The time reached; -Infinity at first. */
  get time(): number {
    return this.now;
  }

  historyWanted(time: number): HistoryWanted {
    return this.engine.historyWanted(time);
  }

  setSite(site: AnalyzeSite): void {
    const isUnread = this.isOnlyForQueries && !readsGenerated(site);
    const analysed = isUnread ? { ...site, services: new Map(), servers: new Map(), rules: {} } : site;
    for (const module of Object.values(this.modules)) module.setSite(module === this.siteQueries ? site : analysed);
  }

  setServerStates(changed: readonly ServerState[], removed: readonly string[]): void {
    this.capacity.setServerStates(changed, removed);
  }

  /** Rows may come in any order, but all after the last `advance`. */
  push(stream: InputStream, batch: Batch): void {
    for (const module of Object.values(this.modules)) batch = module.prepare?.(stream, batch) ?? batch;
    this.engine.push(stream, batch);
    if (this.now > -Infinity) return;
    const times = batch.columns.time as Float64Array;
    for (let i = 0; i < batch.length; i++) this.earliest = Math.min(this.earliest, times[i]!);
  }

  /** Gets rows whatever their time. A pipeline often records a deploy once it is over, too late for `push`. */
  receive(stream: string, batch: Batch, { after, until }: { readonly after: number; readonly until: number }): void {
    if (stream !== 'deploys') return;
    const deploys = rowsOf(batch) as unknown as DeployRow[];
    for (const deploy of deploys) if (deploy.time <= after || deploy.time > until) this.capacity.noteUntimely(deploy);
  }

  /** Rows that only the site's own queries read: those of its own streams, or with `lateAt`, late ones of any. */
  pushAsIs(stream: string, batch: Batch, lateAt?: number): void {
    if (lateAt === undefined) this.engine.push(stream, batch);
    else this.engine.pushLate(stream, batch, lateAt);
  }

  /** No row at or before `time` is still to come. The results do not depend on the size of the steps. */
  advance(time: number): void {
    const modules = Object.values(this.modules);
    if (this.now === -Infinity) this.now = Math.min(this.earliest, time) - 1;
    while (this.now < time) {
      let next = time;
      for (const module of modules) next = Math.min(next, module.nextDue?.(this.now) ?? Infinity);
      this.engine.advance((this.now = Math.max(next, this.now + 1)));
      for (const module of modules) module.advance?.(this.now);
    }
    for (const module of modules) module.flush?.();
  }

  /** Headroom is back from its own outage: silence counts from now. */
  resume(time: number): void {
    for (const module of Object.values(this.modules)) module.resume?.(time);
  }

  /** Stops one of the site's own queries, and raises a finding that says why. */
  suspend(query: string, reason: string): void {
    this.engine.suspend(query, reason);
    this.noteSuspension(query, reason);
  }

  /** Weeks of a service's past load, for the forecast. */
  warmLoad(service: string, times: Float64Array, loads: Float64Array): void {
    this.capacity.warmLoad(service, times, loads);
  }

  /** Plain data that shares memory with the analyzer, so store or copy it before the next input. */
  checkpoint(): Checkpoint {
    const { now, earliest } = this;
    const modules = Object.fromEntries(Object.entries(this.modules).map(([name, module]) => [name, module.save()]));
    return { version: CHECKPOINT_VERSION, now, earliest, engine: this.engine.save(), open: this.book.all(), modules };
  }

  serverStatus(): ServerStatus[] {
    return this.capacity.serverStatus();
  }

  /** Every statement in the engine, generated or the site's own, in the order in which they can be registered. */
  queries(): QueryReport[] {
    const stats = new Map(this.engine.stats().queries.map((query) => [query.name, query]));
    const origins = new Map(
      this.statements
        .list()
        .flatMap(({ owner, key, names }) => names.map((name) => [name, owner === 'site' ? key : 'generated'])),
    );
    return this.engine.list().map(({ name, kind }) => {
      const { text, plan, memory } = this.engine.explain(name);
      const { rowsIn = 0, rowsOut = 0, bytes: memoryBytes = 0, reason: suspended } = stats.get(name) ?? {};
      const origin = origins.get(name) ?? 'generated';
      return {
        name,
        kind,
        origin,
        cql: text,
        plan,
        memoryBound: memory.description,
        rowsIn,
        rowsOut,
        memoryBytes,
        suspended,
      };
    });
  }

  private noteSuspension(query: string, reason: string): void {
    this.siteQueries.suspended(query, reason, this.now);
    if (this.results) this.results.mustRestate = true;
  }
}
