import type { OidcSettings } from '../auth/oidc.js';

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
}
