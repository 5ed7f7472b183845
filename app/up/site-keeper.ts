import type { History } from '../../knowledge/history/history.js';
import type { Intake } from '../../knowledge/log/intake.js';
import type { Logger } from '../../knowledge/model/logger.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { SiteError } from '../../knowledge/site/parse.js';
import { readSiteSource, type SiteSource } from '../../knowledge/site/source.js';
import { listAudit, recordAudit } from '../../knowledge/store/audit.js';
import { atomically, exclusively, isSqlite, type Database } from '../../knowledge/store/database.js';
import { ensurePartitions, readPartitions } from '../../knowledge/store/partitions.js';
import { readServerStates, serverStatesSince } from '../../knowledge/store/servers.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';
import { hasOwnQueries } from '../analysis/site-statements.js';
import { Layout } from '../cluster/layout.js';
import { isFolderNews, noteFolder, readEdition, readSharedSource, shareSite } from '../cluster/shared-site.js';
import { DEFAULT_PARTITIONS } from './settings.js';

const WATCH_MS = 1000;
const FOLLOW_MS = 500;

interface Dependencies {
  readonly db: Database;
  readonly intake: Intake;
  readonly history: History;
  readonly logger: Logger;
  readonly node: string;
}

/**
 * Holds the last good site. It follows the folder, and among several nodes the store, where each puts the edits that
 * it sees. A revision takes effect whole, or not at all.
 */
export class SiteKeeper {
  /** What is wrong with the files as they are now. */
  fault: string | undefined;
  layout: Layout;
  /** What the folder held when it last loaded. */
  folderRevision: string;
  private readonly isShared: boolean;
  private readonly members = { states: new Map<string, ServerState>(), revision: 0 };
  private readonly listeners: ((site: WholeSite) => void)[] = [];
  private readonly timers: NodeJS.Timeout[] = [];
  private busy: Promise<unknown> = Promise.resolve();
  private isFollowing = false;
  private lastSeen: string | undefined;
  private refused: string | undefined;
  private unusable: string | undefined;

  constructor(
    public site: WholeSite,
    private readonly deps: Dependencies,
  ) {
    this.isShared = !isSqlite(deps.db);
    this.folderRevision = site.source.revision;
    this.layout = new Layout(site, 1);
    deps.intake.route = this.layout.route;
  }

  /** `partitions` may raise the number that the store has. */
  async start(partitions?: number): Promise<void> {
    const { db, node, logger } = this.deps;
    const edition = this.isShared ? await readEdition(db) : undefined;
    if (!edition || (await isFolderNews(db, node, this.folderRevision))) {
      await this.publish(this.site, 'headroom', 'start-up', partitions);
    } else {
      await this.follow();
      if ((partitions ?? 0) > edition.partitions) await this.publish(this.site, 'headroom', 'start-up', partitions);
    }
    const { revision } = this.site.source;
    if (revision !== this.folderRevision)
      logger.warn(
        { revision },
        "This node's folder holds an earlier site, so the cluster's is used; SIGHUP puts the folder's in force",
      );
    if ((partitions ?? Infinity) < this.layout.count)
      logger.warn({ partitions: this.layout.count }, 'The number of partitions can only grow, and stays as it is');
    this.timers.push(setInterval(() => void this.look(), WATCH_MS));
    if (!this.isShared) return;
    await noteFolder(db, node, this.folderRevision);
    await this.followMembers();
    this.timers.push(setInterval(() => void this.keepUp(), FOLLOW_MS));
  }

  async stop(): Promise<void> {
    this.timers.forEach(clearInterval);
    await this.busy;
  }

  onChange(listener: (site: WholeSite) => void): void {
    this.listeners.push(listener);
  }

  /** With `settled`, it does nothing if the folder no longer holds that revision. */
  reload(actor: string, reason?: string, settled?: string): Promise<void> {
    const done = this.busy.then(async () => {
      const source = readSiteSource(this.site.source.root);
      if (settled !== undefined && source.revision !== settled) return;
      if (source.revision !== this.site.source.revision) await this.publish(parseWholeSite(source), actor, reason);
      if (this.isShared) await noteFolder(this.deps.db, this.deps.node, source.revision);
      this.folderRevision = source.revision;
      this.fault = this.refused = undefined;
    });
    this.busy = done.catch((error: unknown) => this.report(error));
    return done;
  }

  /** Throws a `SiteError` if its queries cannot run in that many partitions. */
  private async checkLocality(source: SiteSource, partitions: number): Promise<void> {
    if (partitions > 1) (await import('../cluster/locality.js')).refuseQueriesAcrossServices(source);
  }

  private async look(): Promise<void> {
    try {
      const { revision } = readSiteSource(this.site.source.root);
      // Files that read the same twice are not in the middle of being written.
      const isSettled = revision === this.lastSeen;
      this.lastSeen = revision;
      if (!isSettled || revision === this.refused) return;
      if (revision === this.folderRevision) this.fault = this.refused = undefined;
      else await this.reload('headroom', 'the files changed', revision);
    } catch (error) {
      this.refused = error instanceof SiteError ? this.lastSeen : undefined;
      this.report(error);
    }
  }

  private report(error: unknown): void {
    if (messageOf(error) === this.fault) return;
    this.fault = messageOf(error);
    this.deps.logger.error({ faults: this.fault }, 'The site does not load, so the last good one stays in force');
  }

  private async keepUp(): Promise<void> {
    if (this.isFollowing) return;
    this.isFollowing = true;
    // The node's own report tells of a store that does not answer.
    this.busy = this.busy
      .then(() => this.follow())
      .catch(
        (error: unknown) =>
          error instanceof UserError &&
          this.deps.logger.error({ faults: error.message }, "The cluster's site does not load on this node"),
      )
      .then(() => this.followMembers())
      .catch(() => {});
    await this.busy;
    this.isFollowing = false;
  }

  private async follow(): Promise<void> {
    const { db } = this.deps;
    const { revision, partitions } = (await readEdition(db))!;
    const { source } = this.site;
    if (revision === source.revision)
      return partitions === this.layout.count ? undefined : this.adopt(this.site, partitions);
    if (revision === this.unusable) return;
    const shared = (await readSharedSource(db))!;
    this.unusable = shared.revision;
    // Paths in the site lead into this node's own folder.
    this.adopt(parseWholeSite({ ...shared, root: source.root }), partitions);
    this.unusable = undefined;
  }

  /** Rows of a pool's members go to the pool's partition. */
  private async followMembers(): Promise<void> {
    if (![...this.site.services.values()].some(({ pool }) => pool)) return;
    const { members } = this;
    const { changed, removed, revision } = await serverStatesSince(this.deps.db, members.revision);
    for (const state of changed) if (state.member) members.states.set(state.name, state);
    for (const name of removed) members.states.delete(name);
    members.revision = revision;
  }

  private adopt(site: WholeSite, partitions: number): void {
    const isNew = site !== this.site;
    this.site = site;
    this.layout = new Layout(site, partitions, this.members.states);
    this.deps.intake.route = this.layout.route;
    if (isNew) this.deps.logger.info({ revision: site.source.revision }, 'The site was reloaded');
    for (const listener of this.listeners) listener(site);
  }

  private async publish(site: WholeSite, actor: string, reason: string | undefined, wanted?: number): Promise<void> {
    const { db, intake, history } = this.deps;
    const { source } = site;
    if (hasOwnQueries(source)) await (await import('./write-rate.js')).refuseFastQueries(site, db, history);
    const record = async (store: Database, partitions: number): Promise<void> => {
      await ensurePartitions(store, partitions);
      await shareSite(store, source, partitions);
      const [last] = await listAudit(store, { subject: 'site', action: 'site.loaded', limit: 1 });
      if (last?.detail?.revision === source.revision) return;
      await recordAudit(store, {
        actor,
        action: 'site.loaded',
        subject: 'site',
        reason,
        detail: { revision: source.revision },
      });
    };
    if (!this.isShared) {
      await intake.record({ kind: 'site', source });
      await atomically(db, (transaction) => record(transaction, 1));
      return this.adopt(site, 1);
    }
    // Under the lock, the log and the store see the revisions in the same order.
    const count = await exclusively(db, 'site', async (transaction) => {
      const earlier = await readEdition(transaction);
      const partitions = Math.max((await readPartitions(transaction)).length, wanted ?? 0) || DEFAULT_PARTITIONS;
      await this.checkLocality(source, partitions);
      await intake.record({ kind: 'site', source, partitions });
      if (partitions !== earlier?.partitions) {
        intake.route = new Layout(site, partitions).route;
        await intake.record({ kind: 'servers', changed: await readServerStates(transaction), removed: [] });
      }
      await record(transaction, partitions);
      return partitions;
    });
    this.adopt(site, count);
  }
}
