import { DriverError } from '../../execute/driver-error.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import type { Database } from '../../knowledge/store/database.js';
import { readOutbox, removeFromOutbox, type OutboxItem } from '../../knowledge/store/outbox.js';
import { HEADROOM, type LoopPorts } from './loop.js';
import type { Messages } from './records.js';

const GIVE_UP_MS = DAY_MS;
const FIRST_RETRY_MS = 1000;
const SLOWEST_RETRY_MS = 300_000;
/** So many that a notifier with a day's backlog does not hide the others' notices. */
const READ_AT_ONCE = 10_000;

type Item = OutboxItem<Messages['notice']>;

/** Delivers queued notices at least once, in order for each notifier. One that is down holds up only its own. */
export class NoticeDelivery {
  readonly #trouble = new Map<string, { readonly failures: number; readonly retryAt: number }>();
  readonly #sending = new Map<string, Promise<void>>();

  constructor(
    private readonly db: Database,
    private readonly ports: LoopPorts,
    private readonly signal: AbortSignal,
  ) {}

  /** Starts on what is queued, and does not wait for it. */
  async begin(): Promise<void> {
    const busy = new Set(this.#sending.keys());
    const queued = await readOutbox<Messages['notice']>(this.db, 'notice', READ_AT_ONCE);
    const queues = Map.groupBy(queued, ({ body }) => body.to);
    for (const [to, items] of queues) {
      if (busy.has(to) || this.ports.now() < (this.#trouble.get(to)?.retryAt ?? 0)) continue;
      const sending = this.#send(to, items).catch((error: unknown) => this.#backOff(to, error));
      this.#sending.set(
        to,
        sending.finally(() => this.#sending.delete(to)),
      );
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#sending.values());
  }

  async #send(to: string, items: readonly Item[]): Promise<void> {
    for (const { id, body } of items) {
      try {
        await this.ports.drivers().notify(to, body.notice, this.signal);
      } catch (error) {
        const isRefused = error instanceof DriverError && error.failure === 'refused';
        if (this.signal.aborted || !(isRefused || this.ports.now() > body.time + GIVE_UP_MS)) throw error;
        const reason = messageOf(error);
        this.ports.logger?.error({ notifier: to }, `"${body.notice.title}" could not be delivered: ${reason}`);
        await recordAudit(this.db, {
          actor: HEADROOM,
          action: 'notice.undelivered',
          subject: to,
          reason,
          detail: { ...body.notice },
        });
      }
      await removeFromOutbox(this.db, [id]);
      this.#trouble.delete(to);
    }
  }

  #backOff(to: string, error: unknown): void {
    if (this.signal.aborted) return;
    const failures = this.#trouble.get(to)?.failures ?? 0;
    if (failures === 0)
      this.ports.logger?.warn(
        { notifier: to },
        `Notices to ${to} are held, and will be tried again: ${messageOf(error)}`,
      );
    const retryAt = this.ports.now() + Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);
    this.#trouble.set(to, { failures: failures + 1, retryAt });
  }
}
