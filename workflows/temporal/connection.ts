import { readFile } from 'node:fs/promises';
import { Client, Connection, isGrpcServiceError, type TLSConfig } from '@temporalio/client';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { readSecret } from '../../knowledge/site/secret.js';
import type { TemporalSettings } from './settings.js';

const CONNECT_TIMEOUT_MS = 5000;
const grpcStatus = { notFound: 5, permissionDenied: 7, unauthenticated: 16 } as const;

/** What both the client and the worker connect with. */
export interface Endpoint {
  readonly address: string;
  readonly tls: TLSConfig | boolean;
  readonly apiKey?: string;
}

export interface TemporalLink {
  readonly client: Client;
  readonly endpoint: Endpoint;
  readonly namespace: string;
}

async function readPem(file: string): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (error) {
    throw new UserError(`The TLS file ${file} for Temporal cannot be read: ${messageOf(error)}`);
  }
}

async function tlsConfig({ tls, apiKey }: TemporalSettings): Promise<Endpoint['tls']> {
  if (typeof tls !== 'object') return tls ?? apiKey !== undefined;
  if (!tls.cert !== !tls.key) throw new UserError("Temporal's client certificate and its key go together; give both.");
  return {
    serverNameOverride: tls.serverName,
    serverRootCACertificate: tls.ca ? await readPem(tls.ca) : undefined,
    clientCertPair: tls.cert && tls.key ? { crt: await readPem(tls.cert), key: await readPem(tls.key) } : undefined,
  };
}

function explain(error: unknown, address: string, namespace: string): string {
  const fault = [error, (error as Error).cause].find(isGrpcServiceError);
  switch (fault?.code as number | undefined) {
    case grpcStatus.notFound:
      return `Temporal at ${address} has no namespace "${namespace}"; create it, or set TEMPORAL_NAMESPACE.`;
    case grpcStatus.permissionDenied:
    case grpcStatus.unauthenticated:
      return `Temporal at ${address} refused Headroom's credentials; check TEMPORAL_API_KEY or the client certificate.`;
    default:
      return (
        `Temporal at ${address} cannot be reached (${fault?.details.replace(/^.*Last error: (Error: )?|\.? Resolution note: $/g, '') ?? messageOf(error)}); check that it is running ` +
        "and that the TLS settings match it, or give no address to use Headroom's own server."
      );
  }
}

/** Connects and proves that the namespace can be used, so that a wrong setting is one message at start-up. */
export async function connectToTemporal(
  settings: TemporalSettings & { readonly address: string },
  timeoutMs: number = CONNECT_TIMEOUT_MS,
): Promise<TemporalLink> {
  const { address, namespace = 'default' } = settings;
  const apiKey = settings.apiKey && (await readSecret(settings.apiKey, process.cwd()));
  const endpoint = { address, tls: await tlsConfig(settings), apiKey };
  const options = { ...endpoint, metadata: { 'temporal-namespace': namespace } };
  let probe: Connection | undefined;
  try {
    // Without the client's retries, whose last error would hide the first.
    const opened = (probe = Connection.lazy({ ...options, interceptors: [] }));
    await opened.withDeadline(Date.now() + timeoutMs, () => opened.workflowService.describeNamespace({ namespace }));
  } catch (error) {
    throw new UserError(explain(error, address, namespace), 'unavailable', { cause: error });
  } finally {
    await probe?.close();
  }
  // gRPC would otherwise wait up to two minutes before it notices that the server is back.
  const connection = Connection.lazy({ ...options, channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 } });
  return { client: new Client({ connection, namespace }), endpoint, namespace };
}
