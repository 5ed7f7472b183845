import { setTimeout as sleep } from 'node:timers/promises';
import { History } from '../../knowledge/history/history.js';
import type { LogRecord, StreamLog } from '../../knowledge/log/stream-log.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { readCheckpoint, saveCheckpoint } from '../../knowledge/store/checkpoints.js';
import { moveCursor, readCursor, readerName } from '../../knowledge/store/cursors.js';
import { atomically, exclusively, type Database } from '../../knowledge/store/database.js';
import { readOpenFindings } from '../../knowledge/store/findings.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';
import { readMovedFindings } from '../cluster/moved-findings.js';
import { ANALYSIS_HEALTH, type AnalysisHealth, type SetAside } from './health.js';
import { PendingOutputs } from './pending-outputs.js';
import type { Ledger, Processor, ProcessorKind, Surroundings } from './processor.js';
import { replayHistory } from './replay-history.js';
import { readSetAside } from './strikes.js';
import { Timeline, type TimelineState } from './timeline.js';
import { forgetOldSkew } from './timeliness.js';

const CHECKPOINT_EVERY_MS = 120_000;
const CHECKPOINT_AFTER_ROWS = 2_000_000;
const ROUTINE_COMMIT_MS = 1000;
const SETTLE_RETRY_MS = 1000;
/** Snapshots take at most this share of the time. */
const SNAPSHOT_SHARE = 0.005;

interface Checkpoint {
  readonly timeline: TimelineState;
  readonly open: Finding[];
  readonly processor: unknown;
}

export interface FollowerDependencies {
  readonly db: Database;
  readonly log: StreamLog;
  readonly partition: number;
  readonly logger: Logger;
  /** Told the position of each record before it is processed, and zero after, so that a crash can be blamed on it. */
  working(position: number): void;
}

/** Runs a processor over the log from its checkpoint, and stores what it gives exactly once. */
export class Follower<P extends Processor> {
  rowsRead = 0;
  timeline!: Timeline;
  private readonly pending = new PendingOutputs();
  /** Outputs up to this position are in the store. */
  private stored = 0;
  private setAside: readonly SetAside[] = [];
  private isCold = false;
  /** A commit that failed may have taken effect all the same. */
  private isInDoubt = false;
  private readonly reader: string;
  private readonly due = { commit: 0, snapshots: 0, checkpoint: 0, checkpointRows: CHECKPOINT_AFTER_ROWS };

  constructor(
    private readonly kind: ProcessorKind<P>,
    private readonly deps: FollowerDependencies,
  ) {
    this.reader = readerName(kind.name, deps.partition);
  }

  async restore(): Promise<void> {
    const { kind, pending, reader } = this;
    const { db, logger, partition } = this.deps;
    const checkpointOf = (name: string) => readCheckpoint<Checkpoint>(db, name);
    // Holds the log from being trimmed before the first checkpoint.
    if ((await readCursor(db, reader)) === 0) await atomically(db, (transaction) => moveCursor(transaction, reader, 0));
    const saved = await checkpointOf(reader);
    const start = saved ?? (kind.joins ? await checkpointOf(readerName(kind.joins, partition)) : undefined);
    this.stored = await this.readStored(db);
    this.setAside = await readSetAside(db, reader);
    this.timeline = new Timeline(start?.timeline, {
      partition,
      narrow: kind.narrow,
      onAssembled: (stream, batch) => kind.storesSamples && pending.outputs.rows(stream, batch),
      onSiteRefused: (error) => logger.warn({ cause: messageOf(error) }, 'A logged site revision no longer loads'),
    });
    const { site, state } = this.timeline;

    pending.muted = state.position < this.stored;
    this.due.checkpoint = performance.now() + CHECKPOINT_EVERY_MS;

    // When setting one record aside was not enough, the trouble is in the state, and history may hold its cause.
    this.isCold = this.setAside.filter(({ position }) => position >= state.position).length > 1;
    if (!site || !saved || this.isCold) return;
    try {
      pending.setOpen(saved.open);
      this.timeline.processor = kind.create(site, pending.outputs, { checkpoint: saved.processor, open: saved.open });
    } catch (error) {
      logger.warn(
        { cause: messageOf(error) },
        'The checkpoint cannot be used, so the analysis is rebuilt from history',
      );
    }
  }

  /** Processes the next page of the log, and says how many records it held. */
  async step(): Promise<number> {
    const page = await this.nextPage();
    await this.process(page);
    return page.length;
  }

  nextPage(): Promise<LogRecord[]> {
    return this.deps.log.read(this.deps.partition, this.timeline.state.position);
  }

  async process(page: readonly LogRecord[]): Promise<void> {
    const { timeline, pending } = this;
    const lost = page.filter(({ entry }) => entry.kind === 'lost').length;
    if (lost > 0)
      this.deps.logger.error(
        { records: lost },
        'NATS has lost records that it had acknowledged; give its stream replicas',
      );
    for (const record of page) {
      if (pending.muted && record.position > this.stored) {
        pending.muted = false;
        pending.reconcile(await readOpenFindings(this.deps.db, this.reader), timeline.state.watermark);
      }
      this.deps.working(record.position);
      if (timeline.wantsProcessor) await this.rebuildAt(record.position);
      if (this.setAside.some(({ position }) => position === record.position)) timeline.state.position = record.position;
      else timeline.apply(record);
      if ('batch' in record.entry) this.rowsRead += record.entry.batch.length;
      if (timeline.processor) await this.recall(timeline.processor as P);
      if (this.kind.ledger) await this.settle(this.kind.ledger);
    }
    this.deps.working(0);
  }

  /** Stores whatever is due. After a failure nothing is lost: call it again. */
  async commit({ closing = false } = {}): Promise<void> {
    const { kind, pending, timeline, due, reader } = this;
    const { partition } = this.deps;
    const processor = timeline.processor as P | undefined;
    if (!processor || pending.muted) return;
    const now = performance.now();
    const wantsCheckpoint = closing || now >= due.checkpoint || this.rowsRead >= due.checkpointRows;
    if (!wantsCheckpoint && !pending.hasFindings && now < due.commit) return;

    const snapshots = now >= due.snapshots ? kind.snapshots(processor) : undefined;
    const snapshotMs = performance.now() - now;
    const checkpoint: Checkpoint | undefined = wantsCheckpoint
      ? { timeline: timeline.save(), open: [...pending.open.values()], processor: processor.checkpoint() }
      : undefined;
    const { position } = timeline.state;
    const wasInDoubt = this.isInDoubt;
    this.isInDoubt = true;
    // The lock makes a retry wait for a commit that is still on its way.
    await exclusively(this.deps.db, reader, async (db) => {
      if (!wasInDoubt || (await this.readStored(db)) < position) await pending.write(db, reader, partition);
      await kind.ledger?.write(db);
      await saveSnapshot(db, `stored/${reader}`, position);
      if (kind.storesSamples) await saveSnapshot(db, readerName(ANALYSIS_HEALTH, partition), this.health());
      for (const [group, value] of Object.entries(snapshots ?? {}))
        await saveSnapshot(db, readerName(group, partition), value);
      if (!checkpoint) return;
      await saveCheckpoint(db, reader, checkpoint);
      await moveCursor(db, reader, position);
    });

    pending.clear();
    kind.ledger?.clear();
    this.isInDoubt = false;
    this.stored = position;
    due.commit = now + ROUTINE_COMMIT_MS;
    if (snapshots) due.snapshots = now + Math.min(10_000, (3 * snapshotMs) / SNAPSHOT_SHARE);
    if (checkpoint)
      Object.assign(due, {
        checkpoint: now + CHECKPOINT_EVERY_MS,
        checkpointRows: this.rowsRead + CHECKPOINT_AFTER_ROWS,
      });
  }

  /** It waits for the store, since the next record must meet the same answers as it would in a replay. */
  private async insist(failure: string, work: () => Promise<void>): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return await work();
      } catch (error) {
        if (failures === 0) this.deps.logger.error({ cause: messageOf(error) }, `${failure}; trying again`);
        await sleep(SETTLE_RETRY_MS);
      }
    }
  }

  private async settle(ledger: Ledger): Promise<void> {
    this.deps.working(0);
    await this.insist('Ids cannot be claimed', () =>
      ledger.settle(this.deps.db, this.deps.partition, this.pending.muted),
    );
  }

  private async recall(processor: P): Promise<void> {
    const { db, log, partition } = this.deps;
    const surroundings: Surroundings = {
      db,
      history: new History(db, log),
      partition,
      unstored: this.pending.results,
      ownRows: (stream, batch) => this.timeline.ownRows(stream, batch),
      insist: (read) => this.insist('History cannot be read', read),
    };
    await this.kind.recall?.(processor, surroundings);
  }

  private async readStored(db: Database): Promise<number> {
    return (await readSnapshot<number>(db, `stored/${this.reader}`))?.value ?? 0;
  }

  private health(): AnalysisHealth {
    const { received, timeliness } = this.timeline.state;
    forgetOldSkew(timeliness, received);
    return { ...timeliness, received, skewed: [...timeliness.skewed.values()], setAside: this.setAside };
  }

  /** A rebuild may take minutes, so it keeps saying that it is not stuck, and that it is why nothing is found. */
  private async rebuildAt(position: number): Promise<void> {
    const { db, partition, working } = this.deps;
    const pulse = setInterval(() => working(position), 1000);
    try {
      const health: AnalysisHealth = { ...this.health(), warmingSince: Date.now() };
      // A store that cannot be written is reported by the next commit.
      if (this.kind.storesSamples)
        await atomically(db, (transaction) =>
          saveSnapshot(transaction, readerName(ANALYSIS_HEALTH, partition), health),
        ).catch(() => {});
      await this.rebuild();
    } finally {
      clearInterval(pulse);
    }
  }

  /** A new processor learns from history, raising nothing, and takes over the open findings. */
  private async rebuild(): Promise<void> {
    const { kind, pending, timeline } = this;
    const { db, log, partition } = this.deps;
    const { watermark } = timeline.state;
    const moved = await readMovedFindings(db, timeline.layout, kind.name, partition);
    const open = [...(timeline.processor ? pending.open.values() : await readOpenFindings(db, this.reader)), ...moved];
    pending.takeOver(moved);
    const wasMuted = pending.muted;
    pending.muted = true;
    const processor = kind.create(timeline.site!, pending.outputs, { open });
    processor.quiet = true;
    processor.setServerStates(timeline.ownStates(), []);
    if (!this.isCold) {
      const history = new History(db, log);
      await replayHistory(
        history,
        processor,
        watermark,
        (stream, batch) => timeline.ownRows(stream, batch),
        () => this.recall(processor),
      );
      await kind.warm?.(processor, timeline.site!, history, watermark);
    }
    processor.resume(watermark);
    processor.advance(watermark);
    await this.recall(processor);
    processor.quiet = false;
    pending.muted = wasMuted;
    pending.setOpen(open);
    timeline.adopt(processor);
    this.due.checkpoint = 0;
  }
}
