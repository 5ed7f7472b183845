import { Analyzer, type AnalyzerOptions, type QueryReport } from '../../analyze/analyzer.js';
import type { Batch } from '../../analyze/cql/batch.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { isSiteStream, type InputStream, type SiteStreamName } from '../../knowledge/model/streams.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { LiveStreams, type SavedStreams } from '../streams/live-streams.js';
import { ANALYSIS, SITE_QUERIES } from './health.js';
import type { Outputs, Processor, ProcessorKind, Surroundings, TimelySpan } from './processor.js';
import { rateMeter } from './query-rates.js';
import { Recall } from './recall.js';
import { siteStatements } from './site-statements.js';

export interface QueryGuard {
  /** Why queries were suspended, by their marks. */
  readonly suspensions: ReadonlyMap<number, string>;
  /** Told the mark of each query as it starts to run, and zero when none runs. */
  running(mark: number): void;
}

interface Checkpoint {
  readonly analyzer: unknown;
  readonly streams: SavedStreams;
}

/** A number for each query that changes when its file does, so that an edit lifts a suspension. */
const marksOf = ({ source }: WholeSite): Map<string, number> =>
  new Map(
    siteStatements(source).map(({ name, span }) => [
      name.text,
      1 + parseInt(hashId(name.text, span.source.text).slice(0, 12), 16),
    ]),
  );

/** A second analyzer, since the site's queries may read the generated ones. Only what the former find is kept. */
class SiteQueries implements Processor {
  private readonly analyzer: Analyzer;
  private marks: ReadonlyMap<string, number>;
  private mustSuspend = true;
  private readonly past: Recall;
  /** The time to advance to, once its history has been read. */
  private owed: number | undefined;

  constructor(
    site: WholeSite,
    outputs: Outputs,
    from: AnalyzerOptions,
    private readonly guard: QueryGuard,
    private readonly streams: LiveStreams,
  ) {
    const saved = from.checkpoint as Checkpoint | undefined;
    // First, so that waiting rows are kept even if the analyzer's part cannot be used.
    if (saved) streams.restore(saved.streams);
    streams.setSite(site.source);
    this.marks = marksOf(site);
    this.past = new Recall(site.source);
    this.analyzer = new Analyzer(
      site,
      {
        finding: (event) => event.finding.kind === 'query' && outputs.finding(event),
        need() {},
        services() {},
        results: outputs.results,
      },
      {
        ...from,
        checkpoint: saved?.analyzer,
        siteQueries: 'only',
        history: this.past,
        streamFunctions: streams.joins.functions,
        onRun: (query) => guard.running(this.marks.get(query ?? '') ?? 0),
      },
    );
  }

  get quiet(): boolean {
    return this.analyzer.quiet;
  }

  set quiet(quiet: boolean) {
    this.analyzer.quiet = this.streams.joins.paused = quiet;
  }

  setSite(site: WholeSite): void {
    this.marks = marksOf(site);
    this.streams.setSite(site.source);
    this.past.source = site.source;
    this.analyzer.setSite(site);
    this.mustSuspend = true;
  }

  setServerStates(changed: readonly ServerState[], removed: readonly string[]): void {
    this.analyzer.setServerStates(changed, removed);
  }

  get siteStreams(): SiteStreamName[] {
    return this.streams.names;
  }

  push(stream: InputStream | SiteStreamName, batch: Batch): void {
    if (isSiteStream(stream)) this.streams.push(this.analyzer, stream, batch);
    else this.analyzer.push(stream, batch);
  }

  receive(stream: string, batch: Batch, span: TimelySpan): void {
    this.streams.receive(stream, batch, span);
  }

  backfilled(): void {
    this.past.forget();
  }

  advance(time: number): void {
    for (const [query, mark] of this.mustSuspend ? this.marks : []) {
      const reason = this.guard.suspensions.get(mark);
      if (reason) this.analyzer.suspend(query, reason);
    }
    this.mustSuspend = false;
    this.streams.release(this.analyzer, time);
    this.owed = this.past.holds(this.analyzer.historyWanted(time)) ? undefined : time;
    if (this.owed === undefined) this.analyzer.advance(time);
  }

  /** Finishes an `advance` that needs history, in steps if that is much, as after an outage. */
  async recall(surroundings: Surroundings): Promise<void> {
    const { analyzer, past, owed } = this;
    this.owed = undefined;
    while (owed !== undefined && analyzer.time < owed) {
      let until = owed;
      let refused = new Map<string, string>();
      await surroundings.insist(async () => {
        until = await past.reach(surroundings, analyzer.time, owed, (time) => analyzer.historyWanted(time));
        refused = await past.fetch(analyzer.historyWanted(until), owed, surroundings);
      });
      for (const [query, reason] of refused) analyzer.suspend(query, reason);
      analyzer.advance(until);
    }
  }

  resume(time: number): void {
    this.streams.joins.resumed = time;
    this.analyzer.resume(time);
  }

  checkpoint(): Checkpoint {
    return { analyzer: this.analyzer.checkpoint(), streams: this.streams.save() };
  }

  reports(): QueryReport[] {
    return this.analyzer.queries().filter(({ origin }) => origin !== 'generated');
  }
}

/** The site's own queries, as a follower of the log. */
export function siteQueries(guard: QueryGuard): ProcessorKind<SiteQueries> {
  const withRates = rateMeter();
  const streams = new LiveStreams();
  return {
    name: SITE_QUERIES,
    joins: ANALYSIS,
    storesSamples: false,
    ledger: streams,
    // Which queries are generated depends on the services, and the site's may read any of them.
    narrow: (site, layout, partition) => ({ ...site, servers: layout.share(partition, site.servers) }),
    create: (site, outputs, from) => new SiteQueries(site, outputs, from, guard, streams),
    recall: (queries, surroundings) => queries.recall(surroundings),
    snapshots: (queries) => ({ [SITE_QUERIES]: withRates(queries.reports()) }),
  };
}
