import type { KubeConfig, V1ListMeta, V1ObjectMeta } from '@kubernetes/client-node';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import { isSuccess, jsonOf, send, sendPatiently, statusError, type Reply, type Request } from '../transport/http.js';
import { loadConfig, requestOptions, type ClusterSettings } from './kubeconfig.js';

export const FIELD_MANAGER = 'headroom';
const PAGE_SIZE = 500;
const MAX_CONFLICTS = 8;
/** Long enough to spare an exec plugin from running at every call, short enough to notice new credentials. */
const CONFIG_LIFE_MS = 300_000;
const configs = new WeakMap<ClusterSettings, { config: KubeConfig; until: number }>();

class Conflict extends DriverError {}

function messageIn({ text }: Reply): string {
  try {
    return String((JSON.parse(text) as { message: string }).message);
  } catch {
    return text;
  }
}

/** The library finds the credentials; the requests go through our own transport, which can be cut short. */
export class KubernetesApi {
  constructor(
    private readonly settings: ClusterSettings,
    private readonly call: Call,
  ) {}

  private async request(path: string, parts: Partial<Request> = {}): Promise<Request> {
    const { settings, call } = this;
    if ((configs.get(settings)?.until ?? 0) < Date.now()) {
      configs.set(settings, { config: loadConfig(settings, call), until: Date.now() + CONFIG_LIFE_MS });
    }
    const { config } = configs.get(settings)!;
    const options = await requestOptions(config);
    call.secrets.remember(options.headers.Authorization ?? '');
    return { ...parts, url: config.getCurrentCluster()!.server.replace(/\/$/, '') + path, options };
  }

  private failure(request: Request, reply: Reply): DriverError {
    if (reply.status === 401) configs.delete(this.settings);
    if (reply.status === 409) return new Conflict('unavailable', messageIn(reply));
    return statusError(request, reply, messageIn(reply));
  }

  /** For a request that changes nothing. */
  async get<T>(path: string, parts?: Partial<Request>): Promise<T> {
    const request = await this.request(path, parts);
    const reply = await sendPatiently(this.call, request);
    if (!isSuccess(reply)) throw this.failure(request, reply);
    return jsonOf<T>(request, reply);
  }

  async list<T>(path: string, selectors: Readonly<Record<string, string>> = {}): Promise<T[]> {
    const items: T[] = [];
    let next: string | undefined;
    do {
      const query = new URLSearchParams({ ...selectors, limit: String(PAGE_SIZE), ...(next && { continue: next }) });
      const page = await this.get<{ items: T[]; metadata: V1ListMeta & { continue?: string } }>(`${path}?${query}`);
      items.push(...page.items);
      next = page.metadata.continue;
    } while (next);
    return items;
  }

  /** Gives the status, which is a success or one of those tolerated. */
  async write(
    method: 'PATCH' | 'POST',
    path: string,
    json: object,
    tolerated: readonly number[] = [],
  ): Promise<number> {
    const type = method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json';
    const request = await this.request(`${path}?fieldManager=${FIELD_MANAGER}`, {
      method,
      json,
      headers: { 'content-type': type },
    });
    const reply = await send(this.call, request);
    if (!isSuccess(reply) && !tolerated.includes(reply.status)) throw this.failure(request, reply);
    return reply.status;
  }

  /** Patches an object only if it is still as it was read; otherwise throws a conflict, for `untilSettled`. */
  async patchRead(
    path: string,
    { metadata }: { metadata?: V1ObjectMeta },
    spec: object,
    annotations?: object,
  ): Promise<void> {
    await this.write('PATCH', path, { metadata: { resourceVersion: metadata!.resourceVersion, annotations }, spec });
  }

  /** Throws unless the cluster would let Headroom do this. It stores nothing. */
  async requireAccess(resourceAttributes: { verb: string; resource: string } & Record<string, string>): Promise<void> {
    const json = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes },
    };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    if ((await this.get<{ status: { allowed: boolean } }>(path, { method: 'POST', json })).status.allowed) return;
    const { verb, resource, subresource } = resourceAttributes;
    throw new DriverError(
      'refused',
      `Headroom may not ${verb} ${resource}${subresource ? `/${subresource}` : ''}; add that to its role`,
    );
  }
}

/** Reads, decides and writes again for as long as a controller writes in between. */
export async function untilSettled<T>(attempt: () => Promise<T>): Promise<T> {
  for (let conflicts = 1; ; conflicts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Conflict) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}
