import type { Batch } from '../../analyze/cql/batch.js';
import { addDerivedRows } from '../../knowledge/history/writer.js';
import type { Finding, FindingEvent } from '../../knowledge/model/finding.js';
import type { Need } from '../../knowledge/model/need.js';
import type { ResultEvent } from '../../knowledge/model/results.js';
import type { Database } from '../../knowledge/store/database.js';
import { markFinding, recordFindings } from '../../knowledge/store/findings.js';
import { saveNeeds } from '../../knowledge/store/needs.js';
import { recordResults } from '../../knowledge/store/results.js';
import type { Outputs } from './processor.js';

/** Holds a processor's outputs until they commit with the log position that they reach. */
export class PendingOutputs {
  /** While set, outputs are stored already, or are the by-product of warming, and are dropped. */
  muted = false;
  /** The findings that the processor takes to be open. */
  readonly open = new Map<string, Finding>();
  readonly results: ResultEvent[] = [];
  private events: FindingEvent[] = [];
  private takenOver: string[] = [];
  private readonly needs = new Map<string, Need>();
  private readonly batches = new Map<string, Batch[]>();

  readonly outputs: Outputs = {
    finding: (event) => {
      if (event.change === 'closed') this.open.delete(event.finding.id);
      else this.open.set(event.finding.id, event.finding);
      if (!this.muted) this.events.push(event);
    },
    need: (need) => {
      if (!this.muted) this.needs.set(need.service, need);
    },
    results: (event) => {
      if (!this.muted) this.results.push(event);
    },
    rows: (stream, batch) => {
      if (!this.muted && batch.length > 0) this.batches.getOrInsert(stream, []).push(batch);
    },
  };

  get hasFindings(): boolean {
    return this.events.length > 0;
  }

  setOpen(findings: readonly Finding[]): void {
    this.open.clear();
    for (const finding of findings) this.open.set(finding.id, finding);
  }

  /** The findings become this reader's with the next write, and stay open though their owner closes them meanwhile. */
  takeOver(findings: readonly Finding[]): void {
    for (const finding of findings) {
      this.takenOver.push(finding.id);
      this.events.push({ change: 'updated', finding });
    }
  }

  /** A replay by another version of the analysis may end with other findings open than the store holds. */
  reconcile(stored: readonly Finding[], time: number): void {
    const storedIds = new Set(stored.map(({ id }) => id));
    for (const finding of stored) {
      if (!this.open.has(finding.id))
        this.events.push({ change: 'closed', finding: { ...finding, state: 'closed', time } });
    }
    for (const finding of this.open.values())
      if (!storedIds.has(finding.id)) this.events.push({ change: 'opened', finding });
  }

  /** Call it in a transaction, and `clear` once that has committed. */
  async write(db: Database, owner: string, partition: number): Promise<void> {
    for (const id of this.takenOver) await markFinding(db, id, { owner });
    await recordFindings(db, this.events, owner);
    await saveNeeds(db, [...this.needs.values()]);
    for (const [stream, batches] of this.batches) await addDerivedRows(db, stream, batches, Date.now(), partition);
    await recordResults(db, this.results, partition);
  }

  clear(): void {
    this.events = [];
    this.takenOver = [];
    this.results.length = 0;
    this.needs.clear();
    this.batches.clear();
  }
}
