import { setMaxListeners } from 'node:events';
import type { FindingEvent } from '../../knowledge/model/finding.js';
import type { Logger } from '../../knowledge/model/logger.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Database } from '../../knowledge/store/database.js';
import { FINDING_TOPIC } from '../../knowledge/store/findings.js';
import { forgetMeterDaysBefore } from '../../knowledge/store/meters.js';
import { readOutbox, removeFromOutbox } from '../../knowledge/store/outbox.js';
import { forgetGoneServers, forgetServerEntriesBefore, serverStatesSince } from '../../knowledge/store/servers.js';
import { COPY_LIFE_MS } from '../loop/cms-copy.js';
import { dispatchFindings, sweep, sweepPeriodMs } from '../loop/dispatch.js';
import type { Loop } from '../loop/loop.js';
import { NoticeDelivery } from '../loop/notice-delivery.js';
import { ObservationRounds } from '../loop/observation-rounds.js';
import { TIMERS } from '../loop/records.js';
import { Chore } from './chore.js';
import type { TemporalLink } from './connection.js';
import type { Installation } from './installation.js';
import { Reconciler } from './reconciler.js';

const LEASE_MS = 10_000;
/** Fifteen months, as long as the roll-ups of samples. */
const HISTORY_KEPT_MS = 460 * DAY_MS;

export interface ChoreSetting {
  readonly db: Database;
  readonly loop: Loop;
  readonly logger: Logger;
  /** The same after a restart, so that a node need not wait out its own lease. */
  readonly node: string;
  publishServerStates(changed: readonly ServerState[], removed: readonly string[]): unknown;
}

/**
 * All that goes on beside the workflows. Among several nodes, the one that holds the lease does it. The lease only
 * saves work: every decision is a transaction, so two nodes that both believe they hold it do no harm.
 */
export class Chores {
  readonly #stopping = new AbortController();
  readonly #all: Chore[] = [];
  readonly #onNews: Chore[] = [];
  readonly #observations: ObservationRounds;
  readonly #notices: NoticeDelivery;
  #link: Chore[] = [];
  #leadsUntil = 0;
  #published = 0;
  #publishedAtLastTidy = 0;

  constructor(private readonly setting: ChoreSetting) {
    setMaxListeners(0, this.#stopping.signal);
    this.#observations = new ObservationRounds(setting.loop, this.#stopping.signal);
    this.#notices = new NoticeDelivery(setting.db, setting.loop.ports, this.#stopping.signal);
  }

  /** Starts what needs no Temporal, and resolves when every service has been observed once. */
  async observe(): Promise<void> {
    const { loop, logger } = this.setting;
    await this.#renewLease();
    this.#all.push(
      new Chore(
        'renew its lease',
        () => LEASE_MS / 4,
        () => this.#renewLease(),
        logger,
        this.#stopping.signal,
      ),
    );
    this.#add(
      'observe servers',
      () => 250,
      async () => this.#observations.begin(),
    );
    this.#onNews.push(
      this.#add(
        "pass on servers' states",
        () => 1000,
        () => this.#publishStates(),
      ),
      this.#add(
        'send notices',
        () => 1000,
        () => this.#notices.begin(),
      ),
    );
    await this.#observations.settled();
    if (this.#stopping.signal.aborted) return;
    this.#add(
      'read power meters',
      () => 300_000,
      () => this.#observations.readMeters(this.setting.db),
    );
    this.#add(
      'tidy the CMS',
      () => 2 * COPY_LIFE_MS,
      () => this.#tidy(loop),
    );
  }

  act(link: TemporalLink & Installation): void {
    const { db, loop } = this.setting;
    const reconciler = new Reconciler(db, loop, link, this.#stopping.signal);
    this.#add(
      'act on findings',
      () => 200,
      () => this.#dispatch(),
    );
    this.#add(
      'review open findings',
      () => sweepPeriodMs(loop.ports.site()),
      async () => void (await loop.transact(sweep)),
    );
    this.#link = [
      this.#add(
        'start workflows',
        () => 500,
        () => reconciler.deliverWakes(),
      ),
      this.#add(
        'reach Temporal',
        () => 15_000,
        () => reconciler.restoreWorkflows(),
      ),
    ];
    this.#onNews.push(this.#link[0]!);
  }

  get reachesTemporal(): boolean {
    return this.#link.every(({ fault }) => fault === undefined);
  }

  /** This node has committed something that is to be passed on. */
  hurry(): void {
    for (const chore of this.#onNews) chore.hurry();
  }

  /** The timers' workflow sleeps until a firing that the site may no longer have. */
  wakeTimers(): Promise<void> {
    return this.setting.loop.transact(({ records }) => records.send('wake', TIMERS));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#all.map(({ ended }) => ended));
    await Promise.all([this.#observations.settled(), this.#notices.settled()]);
    if (Date.now() >= this.#leadsUntil) return;
    // A lease that cannot be given up lapses by itself.
    await this.setting.loop.transact(({ records }) => records.shelf('leases').remove('chores')).catch(() => {});
  }

  #add(what: string, periodMs: () => number, work: () => Promise<boolean | void>): Chore {
    const whileLeading = async (): Promise<boolean | void> => Date.now() < this.#leadsUntil && work();
    const chore = new Chore(what, periodMs, whileLeading, this.setting.logger, this.#stopping.signal);
    this.#all.push(chore);
    return chore;
  }

  async #renewLease(): Promise<void> {
    const { loop, node } = this.setting;
    this.#leadsUntil = await loop.transact(async ({ records, now }) => {
      const lease = await records.shelf('leases').get('chores');
      if (lease && lease.holder !== node && now < lease.until) return 0;
      await records.shelf('leases').put('chores', { holder: node, until: now + LEASE_MS });
      return now + LEASE_MS;
    });
  }

  async #publishStates(): Promise<void> {
    const { changed, removed, revision } = await serverStatesSince(this.setting.db, this.#published);
    if (revision !== this.#published) await this.setting.publishServerStates(changed, removed);
    this.#published = revision;
  }

  async #dispatch(): Promise<boolean> {
    const { db, loop } = this.setting;
    const items = await readOutbox<FindingEvent>(db, FINDING_TOPIC, 500);
    if (items.length === 0) return false;
    await loop.transact((desk) =>
      dispatchFindings(
        desk,
        items.map(({ body }) => body),
      ),
    );
    await removeFromOutbox(
      db,
      items.map(({ id }) => id),
    );
    return true;
  }

  async #tidy(loop: Loop): Promise<void> {
    await loop.transact((desk) =>
      desk.saveStates(
        [],
        [...desk.cms.states.keys()].filter((name) => !desk.fleet.server(name)),
      ),
    );
    const { db } = this.setting;
    await forgetServerEntriesBefore(db, 'server_changes', Date.now() - 2 * DAY_MS);
    await forgetServerEntriesBefore(db, 'server_history', Date.now() - HISTORY_KEPT_MS);
    await forgetMeterDaysBefore(db, Date.now() - HISTORY_KEPT_MS);
    await forgetGoneServers(db, this.#publishedAtLastTidy);
    this.#publishedAtLastTidy = this.#published;
  }
}
