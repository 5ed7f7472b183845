import pLimit from 'p-limit';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Database } from '../../knowledge/store/database.js';
import { saveMeterReadings } from '../../knowledge/store/meters.js';
import type { Loop } from './loop.js';
import { Observer } from './observer.js';
import { PARALLEL_CALLS } from './steps/rounds.js';
import type { WholeSite } from './site.js';

const SERVICES_AT_ONCE = 8;

/** Pools are read each interval. Listed servers cost a call each, so many of them are read less often. */
function periodsOf(site: WholeSite): Map<string, number> {
  const listed = Map.groupBy(site.servers.values(), ({ service }) => service);
  return new Map(
    [...site.services.values()].map(({ name, pool, interval }) => [
      name,
      pool ? interval : Math.max(interval, 5000, Math.min(600_000, 250 * (listed.get(name)?.length ?? 0))),
    ]),
  );
}

/** Observes each service at its own pace, so that a slow one delays no other. */
export class ObservationRounds {
  readonly #observer: Observer;
  readonly #limit = pLimit(SERVICES_AT_ONCE);
  readonly #running = new Map<string, Promise<void>>();
  readonly #dueAt = new Map<string, number>();
  readonly #troubled = new Set<string>();
  readonly #unmetered = new Set<string>();
  #site: WholeSite | undefined;
  #periods = new Map<string, number>();

  constructor(
    private readonly loop: Loop,
    private readonly signal: AbortSignal,
  ) {
    this.#observer = new Observer(loop);
  }

  /** Starts those that are due, and does not wait for them. After an edit of the site, all are. */
  begin(): void {
    const { ports } = this.loop;
    if (ports.site() !== this.#site) {
      this.#periods = periodsOf((this.#site = ports.site()));
      this.#dueAt.clear();
      this.#unmetered.clear();
    }
    for (const [service, periodMs] of this.#periods) {
      if (this.#running.has(service) || ports.now() < (this.#dueAt.get(service) ?? 0)) continue;
      this.#dueAt.set(service, ports.now() + periodMs);
      this.#running.set(
        service,
        this.#limit(() => this.#observe(service)).finally(() => this.#running.delete(service)),
      );
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  /** For the energy ledger. A running server with no meter is asked once. */
  async readMeters(db: Database): Promise<void> {
    const { ports } = this.loop;
    const servers = await this.loop.transact(async ({ fleet }) =>
      fleet.all().filter(({ driven, state }) => driven && !state.member),
    );
    const readings = await pLimit(PARALLEL_CALLS).map(servers, async ({ name, state }) => {
      const { power } = state;
      if ((power !== 'off' && !(power === 'on' && state.ready)) || this.#unmetered.has(name)) return [];
      const drivers = ports.drivers();
      const watts = await drivers.watts(state, this.signal).catch(() => null);
      // Some meters give nothing while the server is off.
      if (watts === undefined && power === 'on') this.#unmetered.add(name);
      if (typeof watts !== 'number') return [];
      // The CMS may be minutes behind, and one standby reading filed under "on" would pass for the idle draw.
      const powerNow = await drivers.powerState(state, this.signal).catch(() => undefined);
      return powerNow === power ? [{ server: name, power, watts }] : [];
    });
    await saveMeterReadings(db, ports.now(), readings.flat());
  }

  async #observe(service: string): Promise<void> {
    if (this.signal.aborted) return;
    const faults = await this.#observer.observe(service, this.signal).catch((error: unknown) => [messageOf(error)]);
    const { logger } = this.loop.ports;
    if (this.signal.aborted) return;
    if (faults.length === 0 && this.#troubled.delete(service))
      logger?.info({ service }, `All of ${service} can be observed again.`);
    if (faults.length === 0 || this.#troubled.has(service)) return;
    this.#troubled.add(service);
    logger?.warn({ service, faults: faults.length }, `Not all of ${service} can be observed: ${faults[0]}`);
  }
}
