import { crc32 } from 'node:zlib';
import { messageOf } from '../model/user-error.js';
import type { Database } from '../store/database.js';
import { forgetExpiredKeys, forgetKeys, sortOutRepeats } from './keys.js';
import { NatsStream, type NatsMessage } from './nats-stream.js';
import { decodeEntry, encodeParts, onePartition } from './stream-log.js';
import type { Append, AppendOutcome, EncodedPart, LogRecord, Router, StreamLog } from './stream-log.js';
import {
  commitMessages,
  highestPosition,
  readVerdicts,
  trimVerdicts,
  voidMessage,
  readLargeEntry,
} from './verdicts.js';
import type { NewVerdict, Verdict } from './verdicts.js';

/** How long a reader waits for a message's sender to commit it. */
const PATIENCE_MS = 5000;
const ATTEMPTS = 3;

/**
 * The stream log on NATS JetStream, which orders and keeps the entries. JetStream has no transaction across subjects,
 * and forgets a message's id with the message, so a batch's parts and its key commit together in PostgreSQL.
 */
export class NatsLog implements StreamLog {
  private isSuspect = false;

  private constructor(
    private readonly db: Database,
    private readonly stream: NatsStream,
  ) {}

  static async open(db: Database, servers: string, installation: string): Promise<NatsLog> {
    const stream = await NatsStream.connect(servers, installation);
    try {
      await stream.open(await highestPosition(db));
    } catch (error) {
      await stream.close();
      throw error;
    }
    return new NatsLog(db, stream);
  }

  async append(appends: readonly Append[], now: number, route: Router = onePartition): Promise<AppendOutcome[]> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const [{ outcomes, entries, claims }, highest] = await Promise.all([
        sortOutRepeats(this.db, appends),
        highestPosition(this.db),
      ]);
      if (entries.length === 0) return outcomes;
      const verdicts = await this.publish(encodeParts(entries, route), highest);
      // Readers would never see a message at a position that they have passed.
      this.isSuspect = verdicts.some(({ position }) => position <= highest);
      if (!this.isSuspect && (await commitMessages(this.db, verdicts, claims, now))) return outcomes;
      for (const { partition, position } of verdicts) await voidMessage(this.db, partition, position);
    }
    throw new Error('its messages were not committed in time');
  }

  async read(partition: number, after: number, stream?: string): Promise<LogRecord[]> {
    const verdicts = await readVerdicts(this.db, partition, after, stream);
    if (stream !== undefined) return this.readEach(partition, verdicts);
    // Asking for what follows the one before finds any message between them that has no verdict yet.
    const messages = await Promise.all(
      verdicts.map((_, index) => this.stream.next(partition, verdicts[index - 1]?.position ?? after)),
    );
    const records: LogRecord[] = [];
    for (const [index, verdict] of verdicts.entries()) {
      let message = messages[index];
      for (
        ;
        message && message.position < verdict.position;
        message = await this.stream.next(partition, message.position)
      ) {
        const isYoung = Math.abs(Date.now() - message.time) < PATIENCE_MS;
        if (isYoung || !(await voidMessage(this.db, partition, message.position))) return records;
      }
      records.push(await this.recordOf(verdict, message));
    }
    return records;
  }

  forget(keys: readonly string[]): Promise<void> {
    return forgetKeys(this.db, keys);
  }

  async trim(partition: number, through: number, now: number): Promise<void> {
    await this.stream.purge(partition, through);
    await trimVerdicts(this.db, partition, through);
    if (partition === 0) await forgetExpiredKeys(this.db, now);
  }

  close(): Promise<void> {
    return this.stream.close();
  }

  private async publish(parts: readonly EncodedPart[], highest: number): Promise<NewVerdict[]> {
    const publishOne = async ({ partition, topic, data }: EncodedPart): Promise<NewVerdict> => {
      const fits = data.length <= this.stream.maxPayload;
      const position = await this.stream.publish(partition, fits ? data : new Uint8Array());
      return { position, partition, topic, size: data.length, checksum: crc32(data), data: fits ? null : data };
    };
    try {
      if (this.isSuspect) await this.stream.ensure(highest);
      return await Promise.all(parts.map(publishOne));
    } catch (cause) {
      this.isSuspect = true;
      throw new Error(`NATS does not take it (${messageOf(cause)})`, { cause });
    }
  }

  private readEach(partition: number, verdicts: readonly Verdict[]): Promise<LogRecord[]> {
    return Promise.all(
      verdicts.map(async (verdict) => this.recordOf(verdict, await this.stream.next(partition, verdict.position - 1))),
    );
  }

  private async recordOf({ position, checksum }: Verdict, message: NatsMessage | undefined): Promise<LogRecord> {
    if (message?.position === position) {
      const data = message.data.length > 0 ? message.data : await readLargeEntry(this.db, position);
      if (data && crc32(data) === checksum) return { position, received: message.time, entry: decodeEntry(data) };
    }
    return { position, received: 0, entry: { kind: 'lost' } };
  }
}
