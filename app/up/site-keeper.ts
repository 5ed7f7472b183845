import type { Intake } from '../../knowledge/log/intake.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { SiteError } from '../../knowledge/site/parse.js';
import { readSiteSource } from '../../knowledge/site/source.js';
import { listAudit, recordAudit } from '../../knowledge/store/audit.js';
import type { Database } from '../../knowledge/store/database.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';

const WATCH_MS = 1000;

/** Holds the last good site, and follows the folder. A revision takes effect whole, or not at all. */
export class SiteKeeper {
  /** What is wrong with the files as they are now. */
  fault: string | undefined;
  private readonly listeners: ((site: WholeSite) => void)[] = [];
  private busy: Promise<unknown> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private lastSeen: string | undefined;
  private refused: string | undefined;

  constructor(
    public site: WholeSite,
    private readonly deps: { readonly db: Database; readonly intake: Intake; readonly logger: Logger },
  ) {}

  async start(): Promise<void> {
    await this.publish(this.site, 'headroom', 'start-up');
    this.timer = setInterval(() => void this.look(), WATCH_MS);
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await this.busy;
  }

  onChange(listener: (site: WholeSite) => void): void {
    this.listeners.push(listener);
  }

  reload(actor: string, reason?: string): Promise<void> {
    const done = this.busy.then(async () => {
      const source = readSiteSource(this.site.source.root);
      if (source.revision !== this.site.source.revision) {
        const site = parseWholeSite(source);
        await this.publish(site, actor, reason);
        this.site = site;
        this.deps.logger.info({ revision: source.revision }, 'The site was reloaded');
        for (const listener of this.listeners) listener(site);
      }
      this.fault = this.refused = undefined;
    });
    this.busy = done.catch((error: unknown) => this.report(error));
    return done;
  }

  private async look(): Promise<void> {
    try {
      const { revision } = readSiteSource(this.site.source.root);
      // Files that read the same twice are not in the middle of being written.
      const isSettled = revision === this.lastSeen;
      this.lastSeen = revision;
      if (!isSettled || revision === this.refused || (revision === this.site.source.revision && !this.fault)) return;
      await this.reload('headroom', 'the files changed');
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

  private async publish({ source }: WholeSite, actor: string, reason: string | undefined): Promise<void> {
    const { db, intake } = this.deps;
    await intake.record({ kind: 'site', source });
    const [last] = await listAudit(db, { subject: 'site', action: 'site.loaded', limit: 1 });
    if (last?.detail?.revision === source.revision) return;
    await recordAudit(db, {
      actor,
      action: 'site.loaded',
      subject: 'site',
      reason,
      detail: { revision: source.revision },
    });
  }
}
