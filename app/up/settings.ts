import type { NodeRole } from '../../knowledge/model/node-role.js';
import type { OidcSettings } from '../auth/oidc.js';

export const DEFAULT_PARTITIONS = 4;

/** For one node among several. */
export interface ClusterSettings {
  readonly store: { readonly url: string; readonly nats?: string };
  readonly roles: readonly NodeRole[];
  readonly name?: string;
  readonly partitions?: number;
}

/** How one Headroom process is run. What it manages is in the site. */
export interface UpSettings {
  readonly site: string;
  readonly data: string;
  readonly host: string;
  readonly port: number;
  /** Where people reach it, if not at the address it listens on. */
  readonly publicUrl?: string;
  /** PEM files. */
  readonly tls?: { readonly cert: string; readonly key: string };
  readonly oidc?: OidcSettings;
  readonly adminToken?: string;
  readonly cluster?: ClusterSettings;
}
