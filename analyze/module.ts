import type { FindingEvent } from '../knowledge/model/finding.js';
import type { Need } from '../knowledge/model/need.js';
import type { InputStream } from '../knowledge/model/streams.js';
import type { Batch } from './cql/batch.js';
import type { FindingBook } from './finding-book.js';
import type { AnalyzeSite } from './site.js';

export interface AnalyzerOutputs {
  finding(event: FindingEvent): void;
  need(need: Need): void;
  /** Rows of `serviceStream`. */
  services(batch: Batch): void;
}

/** What the modules of one analyzer share. */
export interface ModuleContext {
  readonly book: FindingBook;
  readonly outputs: AnalyzerOutputs;
}

/** One part of the analysis: it registers queries, and turns their results into findings. */
export interface AnalysisModule<Saved = unknown> {
  /** Called before any data, and at each revision of the site. State is kept wherever it still applies. */
  setSite(site: AnalyzeSite): void;
  /** Sees a batch before the engine does, and may return another to take its place. */
  prepare?(stream: InputStream, batch: Batch): Batch;
  /** The next instant at which `advance` must be called even if the caller steps past it. */
  nextDue?(): number;
  /** The engine has reached `time`, and has delivered its results up to it. */
  advance?(time: number): void;
  /** Headroom is back from its own outage. */
  resume?(time: number): void;
  /** State that the engine does not hold, as anything `structuredClone` accepts. */
  save(): Saved;
  /** Called after the first `setSite`. */
  restore(saved: Saved): void;
}
