import { hostname } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createDrivers } from '../../execute/create-drivers.js';
import type { Drivers } from '../../execute/drivers.js';
import type { Logger } from '../../knowledge/model/logger.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { Database } from '../../knowledge/store/database.js';
import { Commands } from '../loop/commands.js';
import { Loop } from '../loop/loop.js';
import { findOwnHost } from '../loop/own-host.js';
import type { WholeSite } from '../loop/site.js';
import { sqlStore } from '../loop/sql-store.js';
import { findTemporalBinary } from './binary.js';
import type { Chores } from './chores.js';
import { startEmbeddedServer } from './embedded-server.js';
import { installationOf } from './installation.js';
import type { TemporalSettings } from './settings.js';

/** Plans are made from what has been observed, but one slow BMC must not hold up everything. */
const FIRST_OBSERVATION_MS = 20_000;

/** Headroom's own server is known to be there, however busy the machine is. */
const OWN_SERVER_TIMEOUT_MS = 60_000;

export interface OperationsDeps {
  readonly db: Database;
  site(): WholeSite;
  onSiteChange(listener: () => void): void;
  /** Called first with every state, then with each change. */
  publishServerStates(changed: readonly ServerState[], removed: readonly string[]): unknown;
  readonly logger: Logger;
  readonly dataFolder: string;
  readonly publicUrl: string;
  readonly temporal: TemporalSettings;
  /** False for a node that only serves the API. It needs no Temporal: what it is asked goes through the store. */
  readonly worker?: boolean;
  /** This node's name among several; by default, its host and data folder. */
  readonly node?: string;
  readonly createDrivers?: (site: WholeSite) => Drivers;
}

export interface Operations {
  readonly commands: Commands;
  readonly loop: Loop;
  /** Whether plans can run. */
  ready(): boolean;
  /** Where Temporal's web UI shows a plan's workflow, if one is configured. */
  workflowUrl(plan: string): string | undefined;
  /** Undefined on a node with no worker. */
  readonly temporalAddress?: string;
  stop(): Promise<void>;
}

function perSite<T>(site: () => WholeSite, make: (site: WholeSite) => T): () => T {
  let made: { readonly site: WholeSite; readonly value: T } | undefined;
  return () => (made?.site === site() ? made : (made = { site: site(), value: make(site()) })).value;
}

/** Starts the acting half of Headroom. It resolves once plans can run, or throws one `UserError` that says why not. */
export async function startOperations(deps: OperationsDeps): Promise<Operations> {
  const { db, logger, temporal, dataFolder, publicUrl } = deps;
  const site = (): WholeSite => deps.site();
  const running: { chores?: Chores } = {};
  const loop = new Loop({
    store: sqlStore(db, () => running.chores?.hurry()),
    site,
    drivers: perSite(site, deps.createDrivers ?? ((current) => createDrivers(current, { logger }))),
    ownHost: perSite(site, findOwnHost),
    now: Date.now,
    publicUrl,
    logger,
  });
  const installation = await installationOf(db);
  const workflowUrl = (plan: string): string | undefined =>
    temporal.uiUrl &&
    `${temporal.uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(temporal.namespace ?? 'default')}/workflows/${installation.workflowId(plan)}`;
  const common = { commands: new Commands(loop), loop, workflowUrl };
  if (deps.worker === false) return { ...common, ready: () => true, stop: async () => {} };

  const stops: (() => Promise<unknown>)[] = [];
  const stop = async (): Promise<void> => {
    while (stops.length > 0) await stops.pop()!();
  };
  async function serverAddress(): Promise<string> {
    const server = await startEmbeddedServer(
      await findTemporalBinary({ configured: temporal.binary, logger }),
      dataFolder,
      logger,
    );
    stops.unshift(() => server.stop());
    return server.address;
  }
  // Temporal's server starts while its SDK loads and the servers are observed.
  const addressing = temporal.address === undefined ? serverAddress() : Promise.resolve(temporal.address);
  const addressed = addressing.catch(() => {});
  try {
    const [{ Chores }, { connectToTemporal }, { startWorker }] = await Promise.all([
      import('./chores.js'),
      import('./connection.js'),
      import('./worker.js'),
    ]);
    const node = deps.node ?? `${hostname()}:${path.resolve(dataFolder)}`;
    const chores = (running.chores = new Chores({
      db,
      loop,
      logger,
      node,
      publishServerStates: deps.publishServerStates,
    }));
    stops.push(() => chores.stop());
    const observing = chores
      .observe()
      .catch((error: unknown) => logger.error({ err: error }, 'Servers cannot be observed.'));
    const address = await addressing;
    const connected = await (temporal.address === undefined
      ? connectToTemporal({ address }, OWN_SERVER_TIMEOUT_MS)
      : connectToTemporal({ ...temporal, address }));
    const link = { ...connected, ...installation };
    stops.splice(-1, 0, () => link.client.connection.close());
    const worker = await startWorker(
      link,
      loop,
      logger,
      Promise.race([observing, sleep(FIRST_OBSERVATION_MS, undefined, { ref: false })]),
    );
    stops.splice(-1, 0, () => worker.stop());
    chores.act(link);
    await chores.wakeTimers();
    logger.info({ temporal: link.endpoint.address }, 'Plans can run');
    deps.onSiteChange(
      () =>
        void chores
          .wakeTimers()
          .catch((error: unknown) => logger.error({ err: error }, 'The timers were not told of the new site.')),
    );
    return {
      ...common,
      temporalAddress: link.endpoint.address,
      ready: () => worker.isRunning() && chores.reachesTemporal,
      stop,
    };
  } catch (error) {
    await addressed;
    await stop();
    throw error;
  }
}
