import { messageOf } from '../../knowledge/model/user-error.js';
import { exchange, type HttpReply } from '../http.js';
import type { Notices } from './notices.js';
import type { Parcel, Spool } from './spool.js';

const TIMEOUT_MS = 10_000;
const LONGEST_PAUSE_MS = 10_000;
/** By then no proxy still holds a copy of a post, and its removal from the spool has reached the disk. */
const SETTLES_MS = 10 * 60_000;
const SETTLED_A_POST = 50;

/** Headroom's own words, which the answer of a proxy or of another server lacks. */
const detailOf = ({ text }: HttpReply): string | undefined =>
  /^\{"type":"about:blank".*"detail":(".*")\}$/.exec(text)?.[1];

/** Posts parcels, the newest first. What cannot be posted now waits in the spool. */
export class Sender {
  /** Samples are written to disk only if their first attempt fails. */
  private fresh: Parcel[] = [];
  /** By stream, the oldest first, until Headroom has been told that it can forget their keys. */
  private readonly delivered = new Map<string, { name: string; time: number }[]>();
  private sending: Promise<void> | undefined;
  private pauseMs = 0;
  private pausedUntil = 0;
  private readonly stopping = new AbortController();

  constructor(
    private readonly url: URL,
    private readonly token: () => string,
    private readonly spool: Spool,
    private readonly notices: Notices,
  ) {}

  /** Sends these, and then the backlog. */
  send(...parcels: Parcel[]): void {
    this.fresh.push(...parcels);
    if (performance.now() < this.pausedUntil) return this.keepFresh();
    if (this.fresh.length + this.spool.length === 0) return;
    this.sending ??= this.drain()
      .catch((error: unknown) => this.notices.raise('buffer', `The buffer cannot be used: ${messageOf(error)}`))
      .finally(() => (this.sending = undefined));
  }

  async stop(): Promise<void> {
    const giveUp = setTimeout(() => this.stopping.abort(), 1000);
    await this.sending;
    clearTimeout(giveUp);
    this.keepFresh();
  }

  private keepFresh(): void {
    for (const parcel of this.fresh.splice(0)) this.spool.add(parcel);
  }

  private async drain(): Promise<void> {
    for (;;) {
      const fresh = this.fresh.shift();
      const parcel = fresh ?? this.spool.newest();
      if (!parcel) return;
      const fault = await this.post(parcel);
      if (fault) {
        if (fresh) this.spool.add(fresh);
        this.keepFresh();
        this.pauseMs = Math.min(2 * this.pauseMs + 250, LONGEST_PAUSE_MS);
        this.pausedUntil = performance.now() + this.pauseMs * (0.5 + Math.random() / 2);
        return this.notices.raise(
          'post',
          `Headroom at ${this.url.origin} takes no data: ${fault}. Keeping it on disk.`,
        );
      }
      if (!fresh) this.spool.remove(parcel.name);
      this.pauseMs = 0;
      this.notices.clear('post', 'Headroom takes data again.');
    }
  }

  /** Gives the reason if the parcel should be tried again. */
  private async post({ name, stream, body }: Parcel): Promise<string | undefined> {
    const delivered = this.delivered.getOrInsert(stream, []);
    const settled = delivered.slice(0, SETTLED_A_POST).filter(({ time }) => performance.now() - time >= SETTLES_MS);
    try {
      const reply = await exchange(
        new URL(`${this.url.pathname.replace(/\/$/, '')}/api/v1/streams/${stream}`, this.url),
        {
          headers: {
            authorization: `Bearer ${this.token()}`,
            'content-type': 'application/x-ndjson',
            'idempotency-key': name,
            ...(settled.length > 0 && { 'idempotency-settled': settled.map(({ name }) => name).join() }),
          },
          body,
          timeoutMs: TIMEOUT_MS,
          maxBytes: 1e6,
          signal: this.stopping.signal,
        },
      );
      if (reply.status >= 200 && reply.status < 300) {
        delivered.splice(0, settled.length);
        delivered.push({ name, time: performance.now() });
        return undefined;
      }
      const detail = detailOf(reply);
      const answer = `it answered ${reply.status}${detail ? ` ${detail}` : ''}`;
      // Only these say that the rows themselves can never be taken. A wrong token, address or proxy can be put right.
      if (!detail || ![400, 409, 413].includes(reply.status)) return answer;
      this.notices.raise('refused', `Headroom refused some ${stream}, which are dropped: ${answer}`);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}
