import { Analyzer, type AnalyzerOptions, type QueryReport } from '../../analyze/analyzer.js';
import type { Batch } from '../../analyze/cql/batch.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { InputStream } from '../../knowledge/model/streams.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { ANALYSIS, SITE_QUERIES } from './health.js';
import type { Outputs, Processor, ProcessorKind } from './processor.js';
import { rateMeter } from './query-rates.js';
import { siteStatements } from './site-statements.js';

export interface QueryGuard {
  /** Why queries were suspended, by their marks. */
  readonly suspensions: ReadonlyMap<number, string>;
  /** Told the mark of each query as it starts to run, and zero when none runs. */
  running(mark: number): void;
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

  constructor(
    site: WholeSite,
    outputs: Outputs,
    from: AnalyzerOptions,
    private readonly guard: QueryGuard,
  ) {
    this.marks = marksOf(site);
    this.analyzer = new Analyzer(
      site,
      { finding: (event) => event.finding.kind === 'query' && outputs.finding(event), need() {}, services() {} },
      { ...from, siteQueries: true, onRun: (query) => guard.running(this.marks.get(query ?? '') ?? 0) },
    );
  }

  get quiet(): boolean {
    return this.analyzer.quiet;
  }

  set quiet(quiet: boolean) {
    this.analyzer.quiet = quiet;
    // A suspension while it was quiet raised no finding.
    this.mustSuspend = true;
  }

  setSite(site: WholeSite): void {
    this.marks = marksOf(site);
    this.analyzer.setSite(site);
    this.mustSuspend = true;
  }

  setServerStates(changed: readonly ServerState[], removed: readonly string[]): void {
    this.analyzer.setServerStates(changed, removed);
  }

  push(stream: InputStream, batch: Batch): void {
    this.analyzer.push(stream, batch);
  }

  advance(time: number): void {
    for (const [query, mark] of this.mustSuspend ? this.marks : []) {
      const reason = this.guard.suspensions.get(mark);
      if (reason) this.analyzer.suspend(query, reason);
    }
    this.mustSuspend = false;
    this.analyzer.advance(time);
  }

  resume(time: number): void {
    this.analyzer.resume(time);
  }

  checkpoint(): Uint8Array {
    return this.analyzer.checkpoint();
  }

  reports(): QueryReport[] {
    return this.analyzer.queries().filter(({ origin }) => origin !== 'generated');
  }
}

/** The site's own queries, as a follower of the log. */
export function siteQueries(guard: QueryGuard): ProcessorKind<SiteQueries> {
  const withRates = rateMeter();
  return {
    name: SITE_QUERIES,
    joins: ANALYSIS,
    storesSamples: false,
    // Which queries are generated depends on the services, and the site's may read any of them.
    narrow: (site, layout, partition) => ({ ...site, servers: layout.share(partition, site.servers) }),
    create: (site, outputs, from) => new SiteQueries(site, outputs, from, guard),
    snapshots: (queries) => ({ [SITE_QUERIES]: withRates(queries.reports()) }),
  };
}
