import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { JetStreamApiCodes, JetStreamApiError, jetstreamManager, type JetStreamManager } from '@nats-io/jetstream';
import { connect, credsAuthenticator, type ConnectionOptions, type NatsConnection } from '@nats-io/transport-node';
import { messageOf, UserError } from '../model/user-error.js';

const TIMEOUT_MS = 4000;
const ELECTION_MS = 20_000;
const MOST_FILLERS = 10_000;

export interface NatsMessage {
  readonly position: number;
  /** By the server's clock. */
  readonly time: number;
  readonly data: Uint8Array;
}

/** NATS_CREDS, NATS_CA, NATS_CERT and NATS_KEY name files, as they do for NATS's own tools. */
function connectionOptions(urls: readonly URL[]): ConnectionOptions {
  const { NATS_CREDS: creds, NATS_CA: caFile, NATS_CERT: certFile, NATS_KEY: keyFile } = process.env;
  const [user, pass] = [urls[0]!.username, urls[0]!.password].map(decodeURIComponent);
  return {
    servers: urls.map(({ host }) => host),
    ...(pass ? { user, pass } : user ? { token: user } : {}),
    ...(creds && { authenticator: credsAuthenticator(readFileSync(creds)) }),
    ...((urls[0]!.protocol === 'tls:' || caFile || certFile) && { tls: { caFile, certFile, keyFile } }),
    name: 'headroom',
    timeout: TIMEOUT_MS,
    pingInterval: 5000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    ignoreAuthErrorAbort: true,
    noAsyncTraces: true,
  };
}

/** One installation's JetStream stream, with a subject for each partition. */
export class NatsStream {
  private readonly name: string;

  private constructor(
    private readonly connection: NatsConnection,
    private readonly manager: JetStreamManager,
    private readonly installation: string,
  ) {
    this.name = `headroom-${installation}`;
  }

  /** `servers` is a list of URLs, with commas between. */
  static async connect(servers: string, installation: string): Promise<NatsStream> {
    const urls = servers.split(',').map((url) => new URL(url.trim()));
    let connection: NatsConnection | undefined;
    try {
      connection = await connect(connectionOptions(urls));
      return new NatsStream(connection, await jetstreamManager(connection, { timeout: TIMEOUT_MS }), installation);
    } catch (cause) {
      await connection?.close();
      throw new UserError(
        `NATS at ${urls.map(({ host }) => host).join(', ')} cannot be used (${messageOf(cause)}); check HEADROOM_LOG_STORE, and that the server runs with JetStream.`,
        'unavailable',
        { cause },
      );
    }
  }

  get maxPayload(): number {
    return (this.connection.info?.max_payload ?? 0) - 1024;
  }

  /** As `ensure`, and then waits until the stream takes messages: a replicated one must first elect a leader. */
  async open(highest: number): Promise<void> {
    for (const deadline = performance.now() + ELECTION_MS; ; await sleep(250)) {
      try {
        await this.ensure(highest);
        return await this.fill(1);
      } catch (cause) {
        if (this.connection.info?.cluster && performance.now() < deadline) continue;
        throw new UserError(`NATS cannot keep the stream ${this.name} (${messageOf(cause)}).`, 'unavailable', {
          cause,
        });
      }
    }
  }

  /** Makes the stream if it is missing, and moves it past positions that a server has lost but the store remembers. */
  async ensure(highest: number): Promise<void> {
    const { streams } = this.manager;
    const { state } = await streams.info(this.name).catch((error: unknown) => {
      if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound)) throw error;
      const num_replicas = this.connection.info?.cluster ? 3 : 1;
      return streams.add({ name: this.name, subjects: [this.subjectOf('*')], num_replicas });
    });
    if (state.last_seq >= highest) return;
    if (state.last_seq === 0) await streams.purge(this.name, { seq: highest + 1 });
    await this.fill(Math.min(MOST_FILLERS, highest - (await streams.info(this.name)).state.last_seq));
  }

  /** Gives the message's position. Calls that overlap keep their order. */
  async publish(partition: number | 'filler', data: Uint8Array): Promise<number> {
    return (await this.manager.jetstream().publish(this.subjectOf(partition), data, { timeout: TIMEOUT_MS })).seq;
  }

  /** The partition's first message after a position. The stream's leader answers, so it is never stale. */
  async next(partition: number, after: number): Promise<NatsMessage | undefined> {
    // The client's getMessage decodes base64 a character at a time.
    const request = JSON.stringify({ seq: after + 1, next_by_subj: this.subjectOf(partition) });
    const reply = await this.connection.request(`$JS.API.STREAM.MSG.GET.${this.name}`, request, {
      timeout: TIMEOUT_MS,
    });
    const { message, error } = reply.json<{
      message: { seq: number; time: string; data?: string };
      error?: { err_code: number; description: string };
    }>();
    if (error?.err_code === JetStreamApiCodes.NoMessageFound) return undefined;
    if (error) throw new Error(`NATS: ${error.description}`);
    return { position: message.seq, time: Date.parse(message.time), data: Buffer.from(message.data ?? '', 'base64') };
  }

  async purge(partition: number, through: number): Promise<void> {
    // NATS takes a sequence of 1 or less to mean everything.
    if (through > 0)
      await this.manager.streams.purge(this.name, { filter: this.subjectOf(partition), seq: through + 1 });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** Uses up that many positions. */
  private async fill(length: number): Promise<void> {
    await Promise.all(Array.from({ length }, () => this.publish('filler', new Uint8Array())));
    await this.manager.streams.purge(this.name, { filter: this.subjectOf('filler') });
  }

  private subjectOf(partition: number | string): string {
    return `headroom.${this.installation}.${partition}`;
  }
}
