import type { Retention } from '../../knowledge/history/retention.js';
import { expireHistory, sealShard, shardsToSeal, type Shard } from '../../knowledge/history/seal.js';
import { flushHistory } from '../../knowledge/history/writer.js';
import type { StreamLog } from '../../knowledge/log/stream-log.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { slowestCursor } from '../../knowledge/store/cursors.js';
import type { Database } from '../../knowledge/store/database.js';
import { forgetFindingsClosedBefore } from '../../knowledge/store/findings.js';

import { listPartitions } from '../../knowledge/store/partitions.js';
import { expireResults } from '../../knowledge/store/results.js';

const FLUSH_EVERY_MS = 60_000;
const FLUSH_AFTER_ROWS = 250_000;
const EXPIRE_EVERY_MS = HOUR_MS;

/** Moves the log into history, seals it, and drops what has expired, a short piece at a time. */
export class Upkeep {
  private flushed = 0;
  private expired = 0;
  private rowsAtFlush = 0;
  private hasBacklog = false;
  private toSeal: Shard[] = [];

  constructor(
    private readonly db: Database,
    private readonly log: StreamLog,
    private readonly partition = 0,
  ) {}

  /** `rowsLogged` is a running count. True if there is more to do at once. */
  async step(now: number, rowsLogged: number, retention: Retention | undefined): Promise<boolean> {
    const shard = this.toSeal.pop();
    if (shard) {
      if (await sealShard(this.db, shard, now)) this.toSeal.push(shard);
    } else if (
      this.hasBacklog ||
      Math.abs(now - this.flushed) >= FLUSH_EVERY_MS ||
      rowsLogged - this.rowsAtFlush >= FLUSH_AFTER_ROWS
    ) {
      this.hasBacklog = await flushHistory(this.db, this.log, now, this.partition);
      await this.log.trim(this.partition, await slowestCursor(this.db, this.partition), now);
      // A shard holds rows of every partition, and one of them seals it.
      const { length } = await listPartitions(this.db);
      this.toSeal = (await shardsToSeal(this.db, now)).filter(({ shard }) => shard % length === this.partition);
      if (this.partition === 0) await expireResults(this.db, now);
      this.flushed = now;
      this.rowsAtFlush = rowsLogged;
    } else if (retention && this.partition === 0 && Math.abs(now - this.expired) >= EXPIRE_EVERY_MS) {
      await expireHistory(this.db, retention, now);
      await forgetFindingsClosedBefore(this.db, now - retention.long_term);
      this.expired = now;
    }
    return this.hasBacklog || this.toSeal.length > 0;
  }
}
