import { describeSeries, type Labels } from './labels.js';
import type { Measure } from './measures.js';
import type { MeasureName } from './settings.js';

export interface MeasureReport {
  readonly measure: MeasureName;
  readonly source: string;
  /** How many series matched, and how many servers they belong to. */
  readonly series: number;
  readonly servers: number;
  readonly examples: readonly string[];
  /** Values that were NaN or infinite. */
  readonly refused: number;
  readonly lastSeen?: number;
  /** Why the measure has no data, or not all that it should. */
  readonly problem?: string;
}

const EXAMPLES = 5;

/** What became of the series that might have given one measure. */
export class Tally {
  refused = 0;
  lastSeen: number | undefined;
  /** Set when Prometheus refuses the query. */
  error: string | undefined;
  private former: { readonly report: MeasureReport; readonly until: number } | undefined;
  private series = 0;
  private servers = new Set<string>();
  private examples: string[] = [];
  private filtered: string | undefined;
  private unlabelled: string | undefined;
  private stranger: string | undefined;
  private excess: string | undefined;

  constructor(
    private readonly measure: Measure,
    private readonly whenAbsent: string,
  ) {}

  get needsReason(): boolean {
    return this.series === 0 && this.stranger === undefined;
  }

  /** Forgets the series, which are about to be counted again. That may take `graceMs`, and the last report stands till then. */
  restart(graceMs = 0): void {
    this.former = graceMs > 0 && this.series > 0 ? { report: this.report(), until: Date.now() + graceMs } : this.former;
    this.series = 0;
    this.servers = new Set();
    this.examples = [];
    this.filtered = this.unlabelled = this.stranger = this.excess = undefined;
  }

  matched(name: string, labels: Labels, server: string): void {
    if (this.series++ < EXAMPLES) this.examples.push(describeSeries(name, labels));
    this.servers.add(server);
  }

  filteredOut(name: string, labels: Labels): void {
    this.filtered ??= describeSeries(name, labels);
  }

  withoutServer(name: string, labels: Labels): void {
    const label = this.measure.serverLabels.find((label) => labels.has(label));
    if (label) this.stranger ??= `${label}=${JSON.stringify(labels.get(label)!.slice(0, 200))}`;
    else this.unlabelled ??= describeSeries(name, labels);
  }

  overLimit(reason: string): void {
    this.excess ??= reason;
  }

  report(): MeasureReport {
    const { series, examples, refused, lastSeen } = this;
    const { former } = this;
    if (former && Date.now() < former.until && series < former.report.series)
      return { ...former.report, refused, lastSeen };
    const { name, source } = this.measure;
    return {
      measure: name,
      source,
      series,
      servers: this.servers.size,
      examples,
      refused,
      lastSeen,
      problem: this.problem(),
    };
  }

  private problem(): string | undefined {
    if (this.error ?? this.excess) return this.error ?? this.excess;
    if (this.series > 0) return undefined;
    if (this.stranger) {
      return `Series with ${this.stranger} arrive, but that is none of this service's servers; give a server that address or alias.`;
    }
    if (this.unlabelled) {
      return `${this.unlabelled} has no label "${this.measure.serverLabels[0]}"; set server_label to the label that names the server.`;
    }
    return this.filtered
      ? `${this.filtered} arrives, but the conditions on its labels leave it out; check where.`
      : this.whenAbsent;
  }
}
