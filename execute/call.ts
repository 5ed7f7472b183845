import path from 'node:path';
import type { Logger } from '../knowledge/model/logger.js';
import type { Target } from './drivers.js';
import { Placeholders } from './placeholders.js';
import type { Secrets } from './secrets.js';
import type { SshSettings } from './settings/common.js';
import type { ExecuteSite } from './site.js';

export interface Surroundings {
  readonly site: ExecuteSite;
  readonly secrets: Secrets;
  readonly logger: Logger;
}

export interface Scope {
  readonly service?: string;
  readonly server?: Target;
  readonly key?: string;
  readonly values?: Readonly<Record<string, string>>;
}

/** All that a driver is given for one piece of work. */
export class Call {
  readonly fill: Placeholders;
  readonly secrets: Secrets;

  constructor(
    readonly surroundings: Surroundings,
    readonly scope: Scope,
    /** Aborts when the caller gives up, or at the time limit. */
    readonly signal: AbortSignal,
  ) {
    const { server, service, key, values } = scope;
    const details = server && (server.member ?? surroundings.site.servers.get(server.name));
    const described = server && {
      name: server.name,
      service: server.service,
      id: server.member?.id ?? server.name,
      address: details?.address ?? server.name,
      labels: details?.labels ?? {},
    };
    this.fill = new Placeholders(described, { ...values, ...(service && { service }), ...(key && { key }) });
    this.secrets = surroundings.secrets;
  }

  /** The same call, narrowed to a server or given more values. */
  within(scope: Scope): Call {
    return new Call(this.surroundings, { ...this.scope, ...scope }, this.signal);
  }

  /** A path in the site's settings, filled in and made absolute. */
  path(template: string): string {
    return path.resolve(this.surroundings.site.source.root, this.fill.text(template, encodeURIComponent));
  }

  get ssh(): SshSettings {
    const { site } = this.surroundings;
    return { ...site.ssh, ...site.servers.get(this.scope.server?.name ?? '')?.ssh };
  }
}
