import type { FindingEvent } from '../knowledge/model/finding.js';
import type { Need } from '../knowledge/model/need.js';
import type { ResultEvent } from '../knowledge/model/results.js';
import type { InputStream } from '../knowledge/model/streams.js';
import type { Batch, Engine } from './cql/index.js';
import type { FindingBook } from './finding-book.js';
import type { AnalyzeSite } from './site.js';
import type { Statements } from './statements.js';

export interface AnalyzerOutputs {
  finding(event: FindingEvent): void;
  need(need: Need): void;
  /** Rows of `serviceStream`. */
  services(batch: Batch): void;
  /** The rows of the site's published and storing queries. */
  results?(event: ResultEvent): void;
}

/** What the modules of one analyzer share. The input streams are already declared. */
export interface ModuleContext {
  readonly engine: Engine;
  readonly statements: Statements;
  readonly book: FindingBook;
  readonly outputs: AnalyzerOutputs;
}

/** One part of the analysis: it registers queries, and turns their results into findings. */
export interface AnalysisModule<Saved = unknown> {
  /**
   * Registers statements. Called before any data, and at each revision of the site.
   * Tables are better written in `nextDue`, since a checkpoint may still be restored after the first call.
   */
  setSite(site: AnalyzeSite): void;
  /** Sees a batch before the engine does, and may return another to take its place. */
  prepare?(stream: InputStream, batch: Batch): Batch;
  /** Called before the engine moves on from `now`. Gives the next instant at which `advance` must be called. */
  nextDue?(now: number): number;
  /** The engine has reached `time`, and has delivered its results up to it. */
  advance?(time: number): void;
  /** The analyzer's own `advance` is about to return. */
  flush?(): void;
  /** Headroom is back from its own outage. */
  resume?(time: number): void;
  /** State that the engine does not hold, as anything `structuredClone` accepts. */
  save(): Saved;
  /** Called after the first `setSite`, once the engine is restored. */
  restore(saved: Saved): void;
}
