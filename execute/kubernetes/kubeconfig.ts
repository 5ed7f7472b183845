import type { Agent, RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse, YAMLError } from 'yaml';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';

export interface ClusterSettings {
  readonly kubeconfig?: string;
  readonly context?: string;
}

type Options = RequestOptions & { headers: Record<string, string> };

/** kubectl honours `<<`, which the library's own parser drops. */
class MergingConfig extends KubeConfig {
  override loadFromString(text: string): void {
    super.loadFromString(JSON.stringify(parse(text, { merge: true, logLevel: 'error' })));
  }
}

export function loadConfig({ kubeconfig, context }: ClusterSettings, call: Call): KubeConfig {
  const config = new MergingConfig();
  try {
    if (kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(call.path(kubeconfig));
  } catch (error) {
    // A YAML error quotes the file, credentials and all.
    const fault = error instanceof YAMLError ? `bad YAML in line ${error.linePos?.[0].line}` : messageOf(error);
    throw new DriverError('refused', `the kubeconfig cannot be read: ${fault.split('\n')[0]}`);
  }
  // Where it finds nothing, the library makes up a context for port 8080 of this machine.
  if (kubeconfig === undefined && config.getCurrentContext() === 'loaded-context') {
    throw new DriverError('refused', 'no kubeconfig was found; set "kubeconfig", or KUBECONFIG');
  }
  if (context !== undefined) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    throw new DriverError(
      'refused',
      `the kubeconfig has no context "${config.getCurrentContext() ?? ''}"; set "context"`,
    );
  }
  return config;
}

/** The credentials and trust for one request. */
export async function requestOptions(config: KubeConfig): Promise<Options> {
  const options: Options = { headers: {} };
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername = '' } = options;
  // The library keeps its agent, whose options outrank a request's and would outlast a renewed certificate.
  const kept = Object.assign((options.agent as Agent).options, { ca, cert, key });
  if (isIP(servername)) {
    // TLS cannot send an address as the server's name, but the certificate can still be checked against it.
    options.servername = kept.servername = '';
    options.checkServerIdentity = (_, certificate) => checkServerIdentity(servername, certificate);
  }
  return options;
}
