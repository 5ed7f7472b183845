import type { Batch } from '../../analyze/cql/batch.js';
import type { History } from '../../knowledge/history/history.js';
import type { Finding, FindingEvent } from '../../knowledge/model/finding.js';
import type { Need } from '../../knowledge/model/need.js';
import type { ResultEvent } from '../../knowledge/model/results.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { InputStream, SiteStreamName } from '../../knowledge/model/streams.js';
import type { Database } from '../../knowledge/store/database.js';
import type { WholeSite } from '../../workflows/loop/site.js';

import type { Layout } from '../cluster/layout.js';

/** Rows in (after, until] are on time. */
export interface TimelySpan {
  readonly after: number;
  readonly until: number;
}

/** What a processor asks of the store between records, and keeps there with its outputs. */
export interface Ledger {
  /** After a failure it is called again. */
  settle(db: Database, partition: number, isReplaying: boolean): Promise<void>;
  /** Called in the commit's transaction, and `clear` once that has committed. */
  write(db: Database): Promise<void>;
  clear(): void;
}

/** Something pure that follows the log, such as the `Analyzer`. */
export interface Processor {
  /** While set it learns, and raises nothing. */
  quiet: boolean;
  setSite(site: WholeSite): void;
  setServerStates(changed: readonly ServerState[], removed: readonly string[]): void;
  /** The site's own streams, which `push` then takes too, from history. */
  readonly siteStreams?: readonly SiteStreamName[];
  push(stream: InputStream | SiteStreamName, batch: Batch): void;
  /** Gets all the logged rows of any stream, on time or not, before `push` gets its share of them. */
  receive?(stream: string, batch: Batch, span: TimelySpan): void;
  /** History has gained rows. */
  backfilled?(): void;
  advance(time: number): void;
  resume(time: number): void;
  /** Plain data, which may share memory with the processor until it next takes input. */
  checkpoint(): unknown;
}

/** What a processor gives is stored exactly once, however often the log is replayed. */
export interface Outputs {
  finding(event: FindingEvent): void;
  need(need: Need): void;
  /** Rows for history. */
  rows(stream: string, batch: Batch): void;
  results(event: ResultEvent): void;
}

/** What a processor may read between records. */
export interface Surroundings {
  readonly db: Database;
  readonly history: History;
  readonly partition: number;
  /** The results that have yet to be committed. */
  readonly unstored: readonly ResultEvent[];
  ownRows(stream: string, batch: Batch): Batch | undefined;
  /** Repeats a read until the store answers. */
  insist(read: () => Promise<void>): Promise<void>;
}

export interface ProcessorKind<P extends Processor = Processor> {
  /** Names its cursors, its checkpoint and its findings' owner. */
  readonly name: string;
  /** The follower at whose checkpoint it starts, since the log before that may be gone. */
  readonly joins?: string;
  /** Whether the samples assembled from metric points go to history from here. */
  readonly storesSamples: boolean;
  readonly ledger?: Ledger;
  /** The site as one partition's processor gets it. */
  narrow(site: WholeSite, layout: Layout, partition: number): WholeSite;
  /** Throws if the checkpoint cannot be used. */
  create(site: WholeSite, outputs: Outputs, from: { checkpoint?: unknown; open?: readonly Finding[] }): P;
  /** Runs after a new processor has replayed recent history. */
  warm?(processor: P, site: WholeSite, history: History, until: number): Promise<void>;
  /** Runs after each `advance`, to read what the processor needs of the past. */
  recall?(processor: P, surroundings: Surroundings): Promise<void>;
  /** The values to keep for the API, by snapshot name. */
  snapshots(processor: P): Record<string, unknown>;
}
