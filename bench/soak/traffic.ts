// What the outside world sends: samples, log lines and approvals, each noted once it is acknowledged.
import { setTimeout as sleep } from 'node:timers/promises';
import type { PlanListing } from '../../app/api/plan-view.js';
import type { Random } from '../../scenarios/simulator/random.js';
import type { HeadroomProcess } from '../headroom-process.js';
import { CAPACITY, fleetAt, INTERVAL_MS, loadAt, WATCHED } from './fleet.js';

const MESSAGES_A_TICK = 40;

export interface Row {
  readonly time: number | string;
  readonly server?: string;
  readonly memory?: number;
  readonly text?: string;
}

/** A skewed clock can give two of a server's rows one time, so their random memory tells them apart. */
export const identityOf = ({ time, server, memory, text }: Row): string =>
  text ?? `${server} ${new Date(time).getTime()} ${memory}`;

export class Traffic {
  readonly began = Date.now();
  readonly acknowledged = new Set<string>();
  /** Sent once and not acknowledged. */
  readonly unsure = new Set<string>();
  readonly approved = new Set<string>();
  /** How far each server's clock is wrong. */
  readonly skewMs = new Map<string, number>();
  private readonly deliveries = new Set<Promise<unknown>>();
  private readonly ticking = setInterval(() => this.tick(), INTERVAL_MS);
  private isApproving = true;
  private readonly approving = this.approveAll();

  constructor(
    private readonly headroom: HeadroomProcess,
    private readonly random: Random,
  ) {}

  ask(method: string, route: string, body?: object): Promise<{ status: number; text: string }> {
    const headers = { 'content-type': 'application/json' };
    return this.headroom.call(method, `/api/v1/${route}`, body && JSON.stringify(body), headers);
  }

  /** Undefined while Headroom does not answer. */
  async plans(query = ''): Promise<PlanListing[] | undefined> {
    const { status, text } = await this.ask('GET', `plans?limit=1000&${query}`);
    return status === 200 ? (JSON.parse(text) as { items: PlanListing[] }).items : undefined;
  }

  async stopApproving(): Promise<void> {
    this.isApproving = false;
    await this.approving;
  }

  async stop(): Promise<void> {
    clearInterval(this.ticking);
    await Promise.all(this.deliveries);
  }

  private tick(): void {
    const now = Date.now();
    const sample = (server: string, transactions: number) => ({
      time: now + (this.skewMs.get(server) ?? 0),
      server,
      transactions,
      cpu: Math.min(100, 5 + ((60 * transactions) / CAPACITY) * (0.98 + 0.04 * this.random.next())),
      memory: 1e9 + 1e6 * this.random.next(),
    });
    const on = fleetAt(this.headroom.site, now).filter(({ isOn }) => isOn);
    const share = loadAt(now - this.began) / on.filter(({ isJoined }) => isJoined).length;
    this.send('samples', now, [
      ...on.map(({ name, isJoined }) => sample(name, isJoined ? share : 0)),
      ...WATCHED.map((name) => sample(name, 40 + 10 * this.random.next())),
    ]);
    const line = (_: unknown, index: number) => ({ time: now, source: 'db1', id: 'query', text: `${now} ${index}` });
    this.send('messages', now, Array.from({ length: MESSAGES_A_TICK }, line));
  }

  private send(stream: string, now: number, rows: readonly Row[]): void {
    const body = rows.map((row) => JSON.stringify(row)).join('\n');
    const delivery = this.headroom.deliver(stream, body, String(now)).then(() => {
      for (const row of rows) this.acknowledged.add(identityOf(row));
      this.deliveries.delete(delivery);
    });
    this.deliveries.add(delivery);
  }

  private async approveAll(): Promise<void> {
    while (this.isApproving) {
      await sleep(1000);
      for (const { id, digest } of (await this.plans('state=awaiting-approval')) ?? []) {
        // Twice at once, like an impatient click.
        const answers = await Promise.all([1, 2].map(() => this.ask('POST', `plans/${id}/approve`, { digest })));
        if (answers.some(({ status }) => status === 200)) this.approved.add(id);
      }
    }
  }
}
