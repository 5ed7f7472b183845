import dgram from 'node:dgram';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { Message } from '../messages/line.js';
import { parseSyslog, splitFrames } from '../messages/syslog.js';
import type { ListenAddress } from '../site.js';

const MAX_WAITING = 20_000;
const MAX_CONNECTIONS = 2000;

/** Listens for syslog. The protocol has no acknowledgement: when the log lags, TCP senders wait and datagrams are dropped. */
export class SyslogReceiver {
  dropped = 0;
  private waiting: Message[] = [];
  private flushing: Promise<void> | undefined;
  private isStopped = false;
  private readonly connections = new Set<net.Socket>();
  private readonly listeners: (net.Server | dgram.Socket)[] = [];

  constructor(
    private readonly deliver: (messages: Message[]) => Promise<unknown>,
    private readonly logger: Logger,
  ) {}

  async listen({ udp, tcp }: { udp?: ListenAddress; tcp?: ListenAddress }): Promise<void> {
    if (udp) {
      const socket = dgram.createSocket({ type: net.isIPv6(udp.host) ? 'udp6' : 'udp4' }, (bytes, { address }) => {
        if (this.waiting.length < MAX_WAITING) this.take([bytes.toString()], address);
        else this.dropped++;
      });
      await this.opened(socket.bind(udp.port, udp.host), udp, 'UDP');
    }
    if (tcp) {
      const server = net.createServer((connection) => this.serve(connection));
      server.maxConnections = MAX_CONNECTIONS;
      await this.opened(server.listen(tcp.port, tcp.host), tcp, 'TCP');
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    for (const connection of this.connections) connection.destroy();
    await Promise.all(
      this.listeners.splice(0).map((listener) => new Promise((resolve) => listener.close(() => resolve(undefined)))),
    );
    await this.flushing;
  }

  private async opened(
    listener: net.Server | dgram.Socket,
    { host, port }: ListenAddress,
    protocol: string,
  ): Promise<void> {
    this.listeners.push(listener);
    try {
      await once(listener, 'listening');
    } catch (error) {
      await this.stop();
      throw new UserError(
        `Syslog cannot listen on ${protocol} ${host}:${port} (${messageOf(error)}); choose another port.`,
      );
    }
    listener.on('error', (error) => this.logger.warn({}, `Syslog over ${protocol}: ${messageOf(error)}`));
  }

  private serve(connection: net.Socket): void {
    const peer = connection.remoteAddress ?? 'unknown';
    let rest: Buffer = Buffer.alloc(0);
    this.connections.add(connection.setKeepAlive(true, 60_000));
    connection.on('close', () => this.connections.delete(connection));
    connection.on('error', (error) => this.logger.warn({ peer }, `A syslog connection ended: ${error.message}`));
    connection.on('end', () => this.take([rest.toString()], peer));
    connection.on('data', (chunk: Buffer) => {
      try {
        const split = splitFrames(rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk);
        rest = split.rest;
        this.take(split.frames, peer);
        if (this.waiting.length >= MAX_WAITING) connection.pause();
      } catch (error) {
        connection.destroy(error as Error);
      }
    });
  }

  private take(frames: readonly string[], peer: string): void {
    for (const frame of frames) if (frame.trim()) this.waiting.push(parseSyslog(frame, peer, Date.now()));
    if (this.waiting.length > 0) this.flushing ??= this.flush();
  }

  private async flush(): Promise<void> {
    while (this.waiting.length > 0) {
      const { length } = this.waiting;
      try {
        await this.deliver(this.waiting.slice());
        this.waiting.splice(0, length);
        for (const connection of this.connections) connection.resume();
      } catch (error) {
        this.logger.warn({ waiting: length }, `Syslog messages cannot be stored: ${messageOf(error)}`);
        if (this.isStopped) break;
        await sleep(1000);
      }
    }
    this.flushing = undefined;
  }
}
