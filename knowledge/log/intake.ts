import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { Batch } from '../../analyze/cql/batch.js';
import { messageOf, UserError } from '../model/user-error.js';
import {
  onePartition,
  type Append,
  type AppendOutcome,
  type LogEntry,
  type Router,
  type StreamLog,
} from './stream-log.js';

export interface Delivery {
  /** Makes a retry harmless for a day. */
  readonly key?: string;
  /** Earlier keys under which the sender will never send again, so that they need not be kept. */
  readonly settled?: readonly string[];
  /** Whose key it is, so that senders cannot shadow each other's. */
  readonly sender?: string;
  /** What the rows were read from. If it is given, a key that comes again with another body is a conflict. */
  readonly body?: Uint8Array;
}

export interface Receipt {
  /** The key had been logged already, so nothing was added. */
  readonly repeated: boolean;
}

interface Waiting extends Append {
  resolve(outcome: AppendOutcome): void;
  reject(error: Error): void;
}

const MAX_KEY_LENGTH = 255;
const KEYS_FORGOTTEN_TOGETHER = 500;
const MAX_WAITING_ROWS = 2_000_000;
// With many senders of few rows, a short wait gathers more of them under one sync of the disk.
const CROWDED_GROUP = 8;
const FEW_ROWS = 100;
const PAUSE_FOR_EACH_MS = 2;
const LONGEST_PAUSE_MS = 100;

const rowsIn = (entry: LogEntry): number => ('batch' in entry ? entry.batch.length : 0);

/** The door to the log. Entries commit in groups, and each promise resolves only once its entry is durable. */
export class Intake {
  /** While set, rows are refused for this reason, and senders are told to try again. */
  pressure: string | undefined;
  /** Why the last commit failed, until one succeeds. */
  failure: string | undefined;
  lastCommit = 0;
  route: Router = onePartition;
  readonly rowsLogged = new Map<string, number>();
  private waiting: Waiting[] = [];
  private waitingRows = 0;
  private readonly settled: string[] = [];
  private committing: Promise<void> | undefined;
  /** Set during a pause between commits. */
  private deferred: (() => void)[] | undefined;

  constructor(
    private readonly log: StreamLog,
    private readonly now: () => number = Date.now,
  ) {}

  /** Throws a `UserError`: `unavailable` when the sender should retry, `conflict` for a key used with other rows. */
  append(stream: string, batch: Batch, delivery: Delivery = {}): Promise<Receipt> {
    return this.deliver({ kind: 'rows', stream, batch }, delivery);
  }

  /** Past rows: history keeps them, and baselines and forecasts are warmed from them, but they raise nothing. */
  backfill(stream: string, batch: Batch, delivery: Delivery = {}): Promise<Receipt> {
    return this.deliver({ kind: 'backfill', stream, batch }, delivery);
  }

  async record(entry: Exclude<LogEntry, { batch: Batch }>): Promise<void> {
    await this.enqueue({ entry });
  }

  /** Runs `prepare` in time for its rows to join the next commit. Many cost less together than each as it comes. */
  beforeNextCommit(prepare: () => void): void {
    if (this.deferred) this.deferred.push(prepare);
    else prepare();
  }

  async drained(): Promise<void> {
    await this.committing;
  }

  private async deliver(
    entry: Extract<LogEntry, { batch: Batch }>,
    { key, settled = [], sender = '', body }: Delivery,
  ): Promise<Receipt> {
    const { stream, batch } = entry;
    if (key !== undefined && key.length > MAX_KEY_LENGTH) {
      throw new UserError(`The Idempotency-Key has ${key.length} characters; the limit is ${MAX_KEY_LENGTH}.`);
    }
    const refusal =
      this.pressure ?? (this.waitingRows > MAX_WAITING_ROWS ? 'rows arrive faster than they can be stored' : undefined);
    if (refusal) throw new UserError(`Headroom is overloaded: ${refusal}. Send the rows again.`, 'unavailable');
    if (batch.length === 0) return { repeated: false };

    const scoped = (key: string): string => `${stream} ${sender} ${key}`;
    const once = key ? { key: scoped(key), fingerprint: crc32(body ?? '') } : undefined;
    const outcome = await this.enqueue({ entry, once });
    if (outcome === 'key-reused') {
      throw new UserError(
        `The Idempotency-Key "${key}" was used for other rows; give each batch its own key.`,
        'conflict',
      );
    }
    for (const earlier of settled) if (earlier !== key) this.settled.push(scoped(earlier));
    if (outcome === 'logged') this.rowsLogged.set(stream, (this.rowsLogged.get(stream) ?? 0) + batch.length);
    return { repeated: outcome !== 'logged' };
  }

  private enqueue({ entry, once }: Append): Promise<AppendOutcome> {
    this.waitingRows += rowsIn(entry);
    return new Promise((resolve, reject) => {
      this.waiting.push({ entry, once, resolve, reject });
      this.committing ??= this.commitAll();
    });
  }

  private async commitAll(): Promise<void> {
    while (this.waiting.length > 0) {
      const group = this.waiting;
      this.waiting = [];
      await this.commit(group);
      // A key that cannot be forgotten now expires in a day.
      if (this.settled.length >= KEYS_FORGOTTEN_TOGETHER) await this.log.forget(this.settled.splice(0)).catch(() => {});
      const senders = group.length + this.waiting.length;
      const isCrowded = senders >= CROWDED_GROUP && this.waitingRows < FEW_ROWS * senders;
      for (const { entry } of group) this.waitingRows -= rowsIn(entry);
      if (isCrowded) await this.pause(Math.min(PAUSE_FOR_EACH_MS * senders, LONGEST_PAUSE_MS));
    }
    this.committing = undefined;
  }

  private async pause(ms: number): Promise<void> {
    const deferred: (() => void)[] = (this.deferred = []);
    await sleep(ms);
    this.deferred = undefined;
    for (const prepare of deferred) prepare();
    await nextTurn();
  }

  private async commit(group: readonly Waiting[]): Promise<void> {
    try {
      const outcomes = await this.log.append(group, this.now(), this.route);
      this.failure = undefined;
      this.lastCommit = this.now();
      group.forEach(({ resolve }, index) => resolve(outcomes[index]!));
    } catch (cause) {
      this.failure = messageOf(cause);
      const error = new UserError(`The log cannot be written: ${this.failure}. Send the rows again.`, 'unavailable', {
        cause,
      });
      for (const { reject } of group) reject(error);
    }
  }
}
