import { deserialize, serialize } from 'node:v8';
import type { Finding } from '../knowledge/model/finding.js';
import type { ServerState } from '../knowledge/model/server-state.js';
import type { InputStream } from '../knowledge/model/streams.js';
import type { ServerStatus } from './capacity/status.js';
import type { Batch } from './cql/batch.js';
import { FindingBook } from './finding-book.js';
import type { AnalysisModule, AnalyzerOutputs } from './module.js';
import type { AnalyzeSite } from './site.js';

export type { AnalyzerOutputs, ServerStatus };

export interface AnalyzerOptions {
  readonly checkpoint?: Uint8Array;
  /** The findings open at that point, which are then not announced again. Without it, those in the checkpoint. */
  readonly open?: readonly Finding[];
}

export interface QueryReport {
  readonly name: string;
  /** `generated`, or the site's file that holds it. */
  readonly origin: string;
  readonly cql: string;
  readonly plan: string;
  readonly memoryBound: string;
  readonly rowsIn: number;
  readonly rowsOut: number;
  readonly memoryBytes: number;
}

interface Checkpoint {
  readonly open: Finding[];
  readonly modules: Record<string, unknown>;
}

/** Turns streams into findings and needs. It has no clock and does no I/O, so a replay gives the same results. */
export class Analyzer {
  private readonly book: FindingBook;
  private readonly modules: Record<string, AnalysisModule> = {};

  constructor(site: AnalyzeSite, outputs: AnalyzerOutputs, options: AnalyzerOptions = {}) {
    const saved = options.checkpoint && (deserialize(options.checkpoint) as Checkpoint);
    this.book = new FindingBook((event) => outputs.finding(event), options.open ?? saved?.open);
    this.setSite(site);
  }

  /** While set, as when warming from history, it learns and raises nothing. */
  get quiet(): boolean {
    return this.book.quiet;
  }

  set quiet(quiet: boolean) {
    this.book.quiet = quiet;
  }

  setSite(site: AnalyzeSite): void {
    for (const module of Object.values(this.modules)) module.setSite(site);
  }

  setServerStates(_changed: readonly ServerState[], _removed: readonly string[]): void {}

  /** Rows may come in any order, but all after the last `advance`. */
  push(stream: InputStream, batch: Batch): void {
    for (const module of Object.values(this.modules)) batch = module.prepare?.(stream, batch) ?? batch;
  }

  /** No row at or before `time` is still to come. */
  advance(time: number): void {
    for (const module of Object.values(this.modules)) module.advance?.(time);
  }

  /** Headroom is back from its own outage: silence counts from now. */
  resume(time: number): void {
    for (const module of Object.values(this.modules)) module.resume?.(time);
  }

  /** Weeks of a service's past load, for the forecast. */
  warmLoad(_service: string, _times: Float64Array, _loads: Float64Array): void {}

  checkpoint(): Uint8Array {
    const modules = Object.fromEntries(Object.entries(this.modules).map(([name, module]) => [name, module.save()]));
    return serialize({ open: this.book.all(), modules } satisfies Checkpoint);
  }

  serverStatus(): ServerStatus[] {
    return [];
  }

  queries(): QueryReport[] {
    return [];
  }
}
