import { History } from '../../knowledge/history/history.js';
import { Intake } from '../../knowledge/log/intake.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { lockDataFolder } from '../../knowledge/store/data-folder.js';
import { openDatabase, storeIn } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import { startCollectors } from '../../monitor/collectors.js';
import { startOperations } from '../../workflows/temporal/operations.js';
import { temporalSettingsFrom } from '../../workflows/temporal/settings.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import { Supervisor } from '../analysis/supervisor.js';
import { allRoutes } from '../api/all-routes.js';
import { createApplication } from '../api/application.js';
import type { Route } from '../api/route.js';
import { Access } from '../auth/access.js';
import { ensureAdminToken } from '../auth/first-token.js';
import { Oidc } from '../auth/oidc.js';
import type { AppContext } from '../context.js';
import { listen } from './listen.js';
import { ownMetrics } from './own-metrics.js';
import { lagOf, startPulse } from './pulse.js';
import type { UpSettings } from './settings.js';
import { SiteKeeper } from './site-keeper.js';
import { withTeardown } from './teardown.js';

const analysisThread = {
  name: 'analysis',
  entry: 'app/analysis/analysis-thread.js',
  stuckAfterMs: 300_000,
  resourceLimits: { maxYoungGenerationSizeMb: 16 },
};

export interface RunningHeadroom {
  readonly context: AppContext;
  /** The admin token, if this start made one. */
  readonly firstToken: string | undefined;
  /** Reads the site and the certificate again. */
  reload(): Promise<void>;
  stop(): Promise<void>;
}

/** Builds the real dependencies and starts the loop, the API and the console. */
export function startHeadroom(
  settings: UpSettings,
  logger: Logger,
  demoRoutes: readonly Route[] = [],
): Promise<RunningHeadroom> {
  return withTeardown(async (teardown) => {
    const firstSite = loadSite(settings.site);
    const listener = await listen(settings);
    teardown.add(() => listener.close());
    const publicUrl = (settings.publicUrl ?? listener.url).replace(/\/+$/, '');

    teardown.add(lockDataFolder(settings.data).release);
    const store = storeIn(settings.data);
    const db = await openDatabase(store, { ownThread: true });
    teardown.add(() => db.destroy());
    await migrate(db);
    // A given token is checked at once. A made one is shown only once, so it waits until nothing else can fail.
    if (settings.adminToken) await ensureAdminToken(db, settings.adminToken);

    const log = new SqlLog(db);
    const intake = new Intake(log);
    teardown.add(() => intake.drained());
    const keeper = new SiteKeeper(firstSite, { db, intake, logger });
    await intake.record({ kind: 'started' });
    await keeper.start();
    teardown.add(() => keeper.stop());
    const site = (): WholeSite => keeper.site;

    const analysis = new Supervisor(analysisThread, { db, store, logger });
    teardown.add(() => analysis.stop());
    const startedAt = Date.now();
    const lagMs = (): number => lagOf(intake, analysis.progress, startedAt);

    const shared = { db, logger, site, onSiteChange: (listener: () => void) => keeper.onChange(listener) };
    const loadingRoutes = allRoutes();
    const operations = await startOperations({
      ...shared,
      publicUrl,
      dataFolder: settings.data,
      temporal: temporalSettingsFrom(process.env),
      publishServerStates: (changed, removed) => intake.record({ kind: 'servers', changed, removed }),
    });
    teardown.add(() => operations.stop());
    const collectors = await startCollectors({ ...shared, intake, serverStates: () => readServerStates(db) });
    teardown.add(() => collectors.stop());

    const faults = async (): Promise<string[]> =>
      [
        intake.failure && `The log cannot be written: ${intake.failure}.`,
        intake.pressure && `Rows are refused: ${intake.pressure}.`,
        analysis.crash && `The analysis has stopped: ${analysis.crash}.`,
        !operations.ready() && `Plans cannot run: Temporal at ${operations.temporalAddress} does not answer.`,
      ].filter((fault) => typeof fault === 'string');
    const siteFault = (): string | undefined => keeper.fault;

    const context: AppContext = {
      db,
      store,
      log,
      intake,
      logger,
      publicUrl,
      site,
      siteFault,
      faults,
      operations,
      collectors,
      history: new History(db, log),
      metrics: ownMetrics({ db, intake, lagMs, faults, siteFault }),
      access: new Access(db, publicUrl),
      oidc: settings.oidc && new Oidc(settings.oidc, `${publicUrl}/auth/callback`),
      isDemo: demoRoutes.length > 0,
      reloadSite: (actor, reason) => keeper.reload(actor.name, reason),
    };
    const application = createApplication(context, [...(await loadingRoutes), ...demoRoutes]);
    const firstToken = await ensureAdminToken(db, undefined);

    // Time moves in the log only while rows can arrive, so starting up counts as Headroom's own outage.
    await intake.record({ kind: 'started' });
    teardown.add(startPulse(intake, lagMs).stop);
    listener.serve(application);
    teardown.add(() => listener.close());

    async function reload(): Promise<void> {
      // The keeper reports a site that does not load.
      await keeper.reload('headroom', 'SIGHUP').catch(() => {});
      try {
        listener.reloadCertificate();
      } catch (error) {
        logger.error({ cause: messageOf(error) }, 'The certificate in use is kept');
      }
    }
    return { context, firstToken, reload };
  });
}
