import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { batchFromRows, isText, type Batch } from '../analyze/cql/batch.js';
import type { Intake } from '../knowledge/log/intake.js';
import type { Logger } from '../knowledge/model/logger.js';
import type { ServerState } from '../knowledge/model/server-state.js';
import { inputStreams } from '../knowledge/model/streams.js';
import { HOUR_MS } from '../knowledge/model/time.js';
import { messageOf } from '../knowledge/model/user-error.js';
import type { Database } from '../knowledge/store/database.js';
import { saveSnapshot } from '../knowledge/store/snapshots.js';
import type { Message } from './messages/line.js';
import { ServerDirectory } from './metrics/directory.js';
import { SeriesMapper } from './metrics/mapper.js';
import { Poller } from './prometheus/poller.js';
import type { OtlpMetricsDecoder } from './receivers/otlp-metrics.js';
import { RemoteWriteDecoder } from './receivers/remote-write.js';
import { SyslogReceiver } from './receivers/syslog.js';
import { mappingOf, type MonitorSite } from './site.js';
import { PUBLISH_EVERY_MS, RECEPTION_GROUP, type NodeReception, type Reception } from './status.js';

export interface CollectorDependencies {
  site(): MonitorSite;
  onSiteChange(listener: () => void): unknown;
  /** Gives the members of pools. */
  serverStates(): Promise<readonly ServerState[]>;
  readonly intake: Pick<Intake, 'append' | 'backfill'>;
  readonly db: Database;
  readonly logger: Logger;
  /** Tells this node's status from that of others on the same store. */
  readonly node?: string;
}

interface SyslogState {
  readonly receiver: SyslogReceiver;
  problem?: string;
}

const FORGET_EVERY_MS = HOUR_MS;
const MAX_STRANGERS = 20;

export const messageBatch = (messages: readonly Message[]): Batch =>
  batchFromRows(inputStreams.messages.columns, messages);

/** Everything that gathers telemetry in a running Headroom, kept in step with the site. */
export class Collectors {
  private readonly mapper: SeriesMapper;
  readonly remoteWrite: RemoteWriteDecoder;
  private otlp: Promise<OtlpMetricsDecoder> | undefined;
  private site: MonitorSite;
  private members: readonly ServerState[] = [];
  private membership = '';
  private directory: ServerDirectory;
  private readonly pollers = new Map<string, Poller>();
  private syslog: SyslogState | undefined;
  private readonly postedAt = new Map<string, number>();
  private strangers = new Set<string>();
  private forgotAt = Date.now();
  private timer: NodeJS.Timeout | undefined;
  private work: Promise<void> = Promise.resolve();
  private isStopped = false;

  constructor(private readonly deps: CollectorDependencies) {
    this.site = deps.site();
    this.directory = new ServerDirectory(this.site);
    this.mapper = new SeriesMapper(this.site, this.directory);
    this.remoteWrite = new RemoteWriteDecoder(this.mapper);
  }

  async start(): Promise<void> {
    await this.observeMembers();
    await this.listen();
    this.startPollers();
    this.deps.onSiteChange(() => this.inTurn(() => this.applySite()));
    this.timer = setInterval(() => this.inTurn(() => this.upkeep()), PUBLISH_EVERY_MS);
    this.inTurn(() => this.publish());
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearInterval(this.timer);
    await this.work;
    await Promise.all([this.stopPollers(), this.syslog?.receiver.stop()]);
  }

  /** Loaded on first use, with its protobuf library. */
  otlpMetrics(): Promise<OtlpMetricsDecoder> {
    return (this.otlp ??= import('./receivers/otlp-metrics.js').then(
      (otlp) => new otlp.OtlpMetricsDecoder(this.mapper),
    ));
  }

  withOwnNames(batch: Batch): Batch {
    return this.directory.withOwnNames(batch);
  }

  /** Notes whom ready-made samples were for. */
  notePosted({ columns: { server } }: Batch): void {
    const now = Date.now();
    for (const name of server && isText(server) ? server.dictionary : []) {
      const service = this.directory.serviceOf(name);
      if (service !== undefined) this.postedAt.set(service, now);
      else if (this.strangers.size < MAX_STRANGERS) this.strangers.add(name);
    }
  }

  private inTurn(task: () => Promise<void>): void {
    if (this.isStopped) return;
    this.work = this.work
      .then(task)
      .catch((error: unknown) => this.deps.logger.warn({}, `Telemetry: ${messageOf(error)}`));
  }

  private async applySite(): Promise<void> {
    const before = this.site;
    this.site = this.deps.site();
    this.redirect();
    this.mapper.setSite(this.site, this.directory);
    await this.stopPollers();
    this.startPollers();
    if (!isDeepStrictEqual(before.syslog, this.site.syslog) || this.syslog?.problem) await this.listen();
  }

  private async upkeep(): Promise<void> {
    await this.publish();
    await this.observeMembers();
    if (Date.now() - this.forgotAt < FORGET_EVERY_MS) return;
    this.forgotAt = Date.now();
    this.strangers = new Set();
    this.mapper.forget();
  }

  private async observeMembers(): Promise<void> {
    if (![...this.site.services.values()].some(({ pool }) => pool)) return;
    this.members = (await this.deps.serverStates()).filter(({ member }) => member);
    const membership = this.members
      .map(({ name, member }) => `${name} ${member!.address}`)
      .sort()
      .join();
    if (membership === this.membership) return;
    this.membership = membership;
    this.redirect();
    this.mapper.setDirectory(this.directory);
  }

  private redirect(): void {
    this.directory = new ServerDirectory(this.site, this.members);
    this.strangers = new Set([...this.strangers].filter((name) => this.directory.serviceOf(name) === undefined));
  }

  private startPollers(): void {
    const deps = { ...this.deps, directory: () => this.directory };
    for (const service of this.site.services.values()) {
      if (mappingOf(service)?.prometheus) this.pollers.set(service.name, new Poller(this.site, service, deps));
    }
  }

  private async stopPollers(): Promise<void> {
    await Promise.all([...this.pollers.values()].map((poller) => poller.stop()));
    this.pollers.clear();
  }

  private async listen(): Promise<void> {
    await this.syslog?.receiver.stop();
    this.syslog = undefined;
    if (!this.site.syslog) return;
    const receiver = new SyslogReceiver(
      (messages) => this.deps.intake.append('messages', messageBatch(messages)),
      this.deps.logger,
    );
    const syslog: SyslogState = (this.syslog = { receiver });
    await receiver.listen(this.site.syslog).catch((error: unknown) => {
      syslog.problem = messageOf(error);
      throw error;
    });
  }

  private publish(): Promise<void> {
    const services = [...this.site.services.keys()].map((name): [string, Reception] => {
      const poller = this.pollers.get(name);
      const measures = poller?.reports() ?? this.mapper.reports(name);
      return [
        name,
        {
          measures,
          backfill: poller?.backfillReport(),
          postedAt: this.postedAt.get(name),
          servers: this.directory.sizeOf(name),
        },
      ];
    });
    const syslog = this.syslog && { dropped: this.syslog.receiver.dropped, problem: this.syslog.problem };
    const reception: NodeReception = { services: new Map(services), strangers: [...this.strangers], syslog };
    return saveSnapshot(this.deps.db, `${RECEPTION_GROUP}/${this.deps.node ?? hostname()}`, reception);
  }
}

/** Throws a `UserError` if a syslog port is in use. */
export async function startCollectors(deps: CollectorDependencies): Promise<Collectors> {
  const collectors = new Collectors(deps);
  await collectors.start();
  return collectors;
}
