import { hostname } from 'node:os';
import { History } from '../../knowledge/history/history.js';
import { Intake } from '../../knowledge/log/intake.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { nodeRoles } from '../../knowledge/model/node-role.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { listNodes, type NodeReport } from '../../knowledge/store/nodes.js';
import { startOperations } from '../../workflows/temporal/operations.js';
import { temporalSettingsFrom } from '../../workflows/temporal/settings.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import { allRoutes } from '../api/all-routes.js';
import { createApplication } from '../api/application.js';
import type { ClusterView } from '../api/cluster-view.js';
import type { Route } from '../api/route.js';
import { Access } from '../auth/access.js';
import { ensureAdminToken } from '../auth/first-token.js';
import { Oidc } from '../auth/oidc.js';
import { Holdings } from '../cluster/holdings.js';
import { startOwnCollectors } from '../cluster/own-collectors.js';
import { Presence } from '../cluster/presence.js';
import { readCluster } from '../cluster/status.js';
import type { AppContext } from '../context.js';
import { listen } from './listen.js';
import { openBackends } from './open-backends.js';
import { ownMetrics } from './own-metrics.js';
import { lagOf, startPulse } from './pulse.js';
import type { UpSettings } from './settings.js';
import { SiteKeeper } from './site-keeper.js';
import { withTeardown } from './teardown.js';
import { tuneMemory } from './tune-memory.js';

/** What a node serves when the API is not among its roles. */
const ownPaths = ['/healthz', '/readyz', '/metrics', '/api/v1/health', '/api/v1/cluster'];

export interface RunningHeadroom {
  readonly context: AppContext;
  /** The admin token, if this start made one. */
  readonly firstToken: string | undefined;
  /** Reads the site and the certificate again. */
  reload(): Promise<void>;
  stop(): Promise<void>;
}

/** Builds the real dependencies and starts the loop, the API and the console, or one node's part of them. */
export function startHeadroom(
  settings: UpSettings,
  logger: Logger,
  demoRoutes: readonly Route[] = [],
): Promise<RunningHeadroom> {
  tuneMemory();
  return withTeardown(async (teardown) => {
    const firstSite = loadSite(settings.site);
    const listener = await listen(settings);
    teardown.add(() => listener.close());
    const publicUrl = (settings.publicUrl ?? listener.url).replace(/\/+$/, '');
    const { cluster } = settings;
    const roles = cluster?.roles ?? nodeRoles;
    const servesApi = roles.includes('api');
    const node = cluster ? (cluster.name ?? `${hostname()}:${new URL(listener.url).port}`) : hostname();

    const { store, db, log } = await openBackends(settings, teardown);
    // A given token is checked at once. A made one is shown only once, so it waits until nothing else can fail.
    if (settings.adminToken) await ensureAdminToken(db, settings.adminToken);
    const intake = new Intake(log);
    teardown.add(() => intake.drained());
    // One node's start is no outage of a cluster; a gap in its log is.
    const noteStart = async (): Promise<unknown> => cluster ?? intake.record({ kind: 'started' });
    await noteStart();

    const keeper = new SiteKeeper(firstSite, { db, intake, history: new History(db, log), logger, node });
    teardown.add(() => keeper.stop());
    await keeper.start(cluster?.partitions);
    const site = (): WholeSite => keeper.site;

    const holdings = new Holdings({ db, store, logger, node, source: () => site().source });
    teardown.add(() => holdings.stop());
    keeper.onChange(({ source }) => holdings.threads.forEach((threads) => threads.setSite(source)));
    if (!cluster) await holdings.takeTheOnly();
    const started = Date.now();

    const temporal = temporalSettingsFrom(process.env);
    const operations = await startOperations({
      db,
      logger,
      site,
      publicUrl,
      temporal,
      node: cluster && node,
      worker: roles.includes('worker'),
      dataFolder: settings.data,
      onSiteChange: (listener) => keeper.onChange(listener),
      publishServerStates: (changed, removed) => intake.record({ kind: 'servers', changed, removed }),
    });
    teardown.add(() => operations.stop());
    const collectors = await startOwnCollectors({ db, logger, intake, keeper, holdings, node, receives: servesApi });
    teardown.add(() => collectors.stop());

    const ownFaults = (): string[] =>
      [
        servesApi && intake.failure && `The log cannot be written: ${intake.failure}.`,
        intake.pressure && `Rows are refused: ${intake.pressure}.`,
        ...holdings.threads.map(({ crash }) => crash && `The analysis has stopped: ${crash}.`),
        !operations.ready() && `Plans cannot run: Temporal at ${operations.temporalAddress} does not answer.`,
        ...(presence?.faults ?? []),
      ].filter((fault) => typeof fault === 'string');
    const report = (): Omit<NodeReport, 'takesPartitions'> => {
      const { folderRevision } = keeper;
      const host = operations.loop.ports.ownHost?.();
      return {
        name: node,
        roles,
        host,
        started,
        faults: ownFaults(),
        revision: site().source.revision,
        folderRevision,
      };
    };
    const presence: Presence | undefined = cluster && new Presence({ db, logger, keeper, holdings, report });
    teardown.add(() => presence?.stop());
    await presence?.start(temporal);

    const lagMs = (): number => lagOf(intake, (presence ?? holdings.threads[0])?.received ?? 0, started);
    const alone = () => [{ ...report(), takesPartitions: true, seen: Date.now(), isLost: false }];
    const views = {
      faults: async (): Promise<string[]> => ownFaults(),
      siteFault: (): string | undefined => keeper.fault,
      cluster: async (): Promise<ClusterView> =>
        readCluster(db, store, keeper, cluster ? await listNodes(db) : alone()),
    };
    const context: AppContext = {
      ...views,
      db,
      store,
      log,
      intake,
      logger,
      publicUrl,
      site,
      operations,
      collectors,
      history: new History(db, log),
      metrics: ownMetrics({ ...views, db, intake, lagMs }),
      access: new Access(db, publicUrl),
      oidc: settings.oidc && new Oidc(settings.oidc, `${publicUrl}/auth/callback`),
      isDemo: demoRoutes.length > 0,
      reloadSite: (actor, reason) => keeper.reload(actor.name, reason),
    };
    const routes = allRoutes().filter(({ path }) => servesApi || ownPaths.includes(path));
    const application = createApplication(context, [...routes, ...demoRoutes]);
    const firstToken = servesApi ? await ensureAdminToken(db, undefined) : undefined;

    // Time moves in the log only while rows can arrive, so starting up counts as Headroom's own outage.
    await noteStart();
    if (servesApi) teardown.add(startPulse(intake, lagMs, cluster !== undefined).stop);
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
