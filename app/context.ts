import type { Registry } from 'prom-client';
import type { History } from '../knowledge/history/history.js';
import type { Intake } from '../knowledge/log/intake.js';
import type { StreamLog } from '../knowledge/log/stream-log.js';
import type { Actor } from '../knowledge/model/actor.js';
import type { Logger } from '../knowledge/model/logger.js';
import type { Database, StoreLocation } from '../knowledge/store/database.js';
import type { WholeSite } from '../workflows/loop/site.js';
import type { Collectors } from '../monitor/collectors.js';
import type { Operations } from '../workflows/temporal/operations.js';
import type { ClusterView } from './api/cluster-view.js';
import type { Access } from './auth/access.js';
import type { Oidc } from './auth/oidc.js';

/** What a running Headroom gives its routes. */
export interface AppContext {
  readonly db: Database;
  /** For a thread that opens its own connection. */
  readonly store: StoreLocation;
  readonly log: StreamLog;
  readonly intake: Intake;
  readonly history: History;
  readonly logger: Logger;
  readonly metrics: Registry;
  /** Where people reach the console, with no slash at the end. */
  readonly publicUrl: string;
  readonly collectors: Collectors;
  readonly operations: Operations;
  readonly access: Access;
  readonly oidc: Oidc | undefined;
  readonly isDemo: boolean;
  /** Why Headroom is not ready; empty when it is. */
  faults(): Promise<string[]>;
  cluster(): Promise<ClusterView>;
  /** The last good site. */
  site(): WholeSite;
  /** What is wrong with the site's files as they are now, if they do not load. */
  siteFault(): string | undefined;
  /** Reads the site's folder now, and audits the change. Throws a `SiteError` if it does not load. */
  reloadSite(actor: Actor, reason?: string): Promise<void>;
}
