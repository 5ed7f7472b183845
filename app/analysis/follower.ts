import { History } from '../../knowledge/history/history.js';
import type { StreamLog } from '../../knowledge/log/stream-log.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { moveCursor, readCursor } from '../../knowledge/store/cursors.js';
import { atomically, type Database } from '../../knowledge/store/database.js';
import { listFindings } from '../../knowledge/store/findings.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';
import { ANALYSIS_HEALTH, type AnalysisHealth, type SetAside } from './health.js';
import { PendingOutputs } from './pending-outputs.js';
import type { Processor, ProcessorKind } from './processor.js';
import { replayHistory } from './replay-history.js';
import { readSetAside } from './strikes.js';
import { Timeline, type TimelineState } from './timeline.js';
import { forgetOldSkew } from './timeliness.js';

const CHECKPOINT_EVERY_MS = 120_000;
const CHECKPOINT_AFTER_ROWS = 2_000_000;
const ROUTINE_COMMIT_MS = 1000;
/** Snapshots take at most this share of the time. */
const SNAPSHOT_SHARE = 0.005;

interface Checkpoint {
  readonly timeline: TimelineState;
  readonly open: Finding[];
  readonly processor: Uint8Array;
}

export interface FollowerDependencies {
  readonly db: Database;
  readonly log: StreamLog;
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
  private readonly due = { commit: 0, snapshots: 0, checkpoint: 0, checkpointRows: CHECKPOINT_AFTER_ROWS };

  constructor(
    private readonly kind: ProcessorKind<P>,
    private readonly deps: FollowerDependencies,
  ) {}

  async restore(): Promise<void> {
    const { kind, pending } = this;
    const { db, logger } = this.deps;
    const saved = (await readSnapshot<Checkpoint>(db, `checkpoint/${kind.name}`))?.value;
    this.stored = (await readSnapshot<number>(db, `stored/${kind.name}`))?.value ?? 0;
    this.setAside = await readSetAside(db, kind.name);
    this.timeline = new Timeline(
      saved?.timeline,
      (stream, batch) => kind.storesSamples && pending.outputs.rows(stream, batch),
      (error) => logger.warn({ cause: messageOf(error) }, 'A logged site revision no longer loads'),
    );
    const { site, state } = this.timeline;
    // Holds the log from being trimmed before the first checkpoint.
    if ((await readCursor(db, kind.name)) === 0) await moveCursor(db, kind.name, 0);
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
    const { timeline, pending } = this;
    const page = await this.deps.log.read(timeline.state.position);
    for (const record of page) {
      if (pending.muted && record.position > this.stored) {
        pending.muted = false;
        pending.reconcile(await this.storedFindings(), timeline.state.watermark);
      }
      this.deps.working(record.position);
      if (timeline.wantsProcessor) await this.rebuild();
      if (this.setAside.some(({ position }) => position === record.position)) timeline.state.position = record.position;
      else timeline.apply(record);
      if ('batch' in record.entry) this.rowsRead += record.entry.batch.length;
    }
    this.deps.working(0);
    return page.length;
  }

  /** Stores whatever is due. After a failure nothing is lost: call it again. */
  async commit({ closing = false } = {}): Promise<void> {
    const { kind, pending, timeline, due } = this;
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
    await atomically(this.deps.db, async (db) => {
      await pending.write(db, kind.name);
      await saveSnapshot(db, `stored/${kind.name}`, position);
      if (kind.storesSamples) await saveSnapshot(db, `${ANALYSIS_HEALTH}/0`, this.health());
      for (const [group, value] of Object.entries(snapshots ?? {})) await saveSnapshot(db, `${group}/0`, value);
      if (!checkpoint) return;
      await saveSnapshot(db, `checkpoint/${kind.name}`, checkpoint);
      await moveCursor(db, kind.name, position);
    });

    pending.clear();
    this.stored = position;
    due.commit = now + ROUTINE_COMMIT_MS;
    if (snapshots) due.snapshots = now + Math.min(10_000, (3 * snapshotMs) / SNAPSHOT_SHARE);
    if (checkpoint)
      Object.assign(due, {
        checkpoint: now + CHECKPOINT_EVERY_MS,
        checkpointRows: this.rowsRead + CHECKPOINT_AFTER_ROWS,
      });
  }

  private health(): AnalysisHealth {
    const { received, timeliness } = this.timeline.state;
    forgetOldSkew(timeliness, received);
    return { ...timeliness, received, skewed: [...timeliness.skewed.values()], setAside: this.setAside };
  }

  private async storedFindings(): Promise<Finding[]> {
    const stored = await listFindings(this.deps.db, { state: 'open', owner: this.kind.name });
    return stored.map(({ opened, closed, acknowledgedBy, silencedUntil, ...finding }) => finding);
  }

  /** A new processor learns from history, raising nothing, and takes over the open findings. */
  private async rebuild(): Promise<void> {
    const { kind, pending, timeline } = this;
    const { db, log } = this.deps;
    const { watermark, servers } = timeline.state;
    const open = timeline.processor ? [...pending.open.values()] : await this.storedFindings();
    const wasMuted = pending.muted;
    pending.muted = true;
    const processor = kind.create(timeline.site!, pending.outputs, { open });
    processor.quiet = true;
    processor.setServerStates([...servers.values()], []);
    if (!this.isCold) {
      const history = new History(db, log);
      await replayHistory(history, processor, watermark);
      await kind.warm?.(processor, timeline.site!, history, watermark);
    }
    processor.resume(watermark);
    processor.advance(watermark);
    processor.quiet = false;
    pending.muted = wasMuted;
    pending.setOpen(open);
    timeline.adopt(processor);
    this.due.checkpoint = 0;
  }
}
