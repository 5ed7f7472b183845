import { UserError } from '../../knowledge/model/user-error.js';
import type { Secret } from '../../knowledge/site/secret.js';

/** Where workflows run. With no `address`, Headroom starts Temporal's single-binary server itself. */
export interface TemporalSettings {
  /** `host:port` of a cluster or of Temporal Cloud. */
  readonly address?: string;

  readonly namespace?: string;
  /** Temporal's web UI, to which plans then link. */
  readonly uiUrl?: string;
  /** Implies TLS. */
  readonly apiKey?: Secret;
  /** `true` verifies the server against the system's authorities; the files are PEM. */
  readonly tls?:
    boolean | { readonly ca?: string; readonly cert?: string; readonly key?: string; readonly serverName?: string };
  /** The `temporal` program, where it is not on PATH. */
  readonly binary?: string;
}

/** A word that is not understood must not mean "off", or an API key would be sent in the clear. */
function isTlsOn(text: string): boolean {
  if (/^(true|1|yes|on)$/i.test(text)) return true;
  if (/^(false|0|no|off)$/i.test(text)) return false;
  throw new UserError(`TEMPORAL_TLS is "${text}"; write true or false.`);
}

/** Reads the variables that Temporal's own tools use, and HEADROOM_TEMPORAL_BINARY and HEADROOM_TEMPORAL_UI. */
export function temporalSettingsFrom(env: NodeJS.ProcessEnv): TemporalSettings {
  const files = {
    ca: env.TEMPORAL_TLS_SERVER_CA_CERT_PATH,
    cert: env.TEMPORAL_TLS_CLIENT_CERT_PATH,
    key: env.TEMPORAL_TLS_CLIENT_KEY_PATH,
    serverName: env.TEMPORAL_TLS_SERVER_NAME,
  };
  const switchedOn = env.TEMPORAL_TLS ? isTlsOn(env.TEMPORAL_TLS) : undefined;
  return {
    address: env.TEMPORAL_ADDRESS || undefined,
    namespace: env.TEMPORAL_NAMESPACE || undefined,
    uiUrl: env.HEADROOM_TEMPORAL_UI || undefined,
    apiKey: env.TEMPORAL_API_KEY ? { env: 'TEMPORAL_API_KEY' } : undefined,
    tls: Object.values(files).some(Boolean) ? files : switchedOn,
    binary: env.HEADROOM_TEMPORAL_BINARY || undefined,
  };
}
