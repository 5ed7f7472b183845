import { filterRows, type Batch } from '../../analyze/cql/batch.js';
import { timesOf, timeSpan } from '../../knowledge/history/arrange.js';
import type { LogRecord } from '../../knowledge/log/stream-log.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { inputStreams, isSiteStream, type InputStream } from '../../knowledge/model/streams.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { SampleAssembler } from '../../monitor/metrics/assembler.js';
import { slackOf } from '../../monitor/site.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';
import { Layout } from '../cluster/layout.js';
import { siteStreams } from '../streams/site-streams.js';
import type { Processor, ProcessorKind } from './processor.js';
import { newTimeliness, timelyRows, type Timeliness } from './timeliness.js';

/** Ticks are logged every second, so a longer gap means that Headroom itself was away. */
const OUTAGE_MS = 5000;
/** The machine's clock was set back by more than this: every row would be late until it caught up. */
const CLOCK_RESET_MS = 60_000;
const BACKFILL_SETTLES_MS = 10_000;
/** A backfill that reaches back no further only fills a gap, and is not worth what the processor has learned. */
const GAP_FILL_MS = 6 * HOUR_MS;
const TIME_STEP_MS = 250;
const SLACK_WITHOUT_SERVICES_MS = 20_000;

/** All that the log has said so far, apart from rows. */
export interface TimelineState {
  position: number;
  received: number;
  /** No row at or before this time is analysed any more. */
  watermark: number;
  source?: SiteSource;
  partitions: number;
  /** When history last gained rows that the processor has not seen: by a backfill, or with another partition's service. */
  backfilled?: number;
  readonly servers: Map<string, ServerState>;
  readonly timeliness: Timeliness;
  assembler?: Uint8Array;
  /** Rows that the processor holds until time reaches them; one that replaces it must have them too. */
  ahead: { stream: InputStream; batch: Batch; last: number }[];
}

export interface TimelineSetting extends Pick<ProcessorKind, 'narrow'> {
  readonly partition: number;
  onAssembled(stream: InputStream, batch: Batch): void;
  onSiteRefused(error: unknown): void;
}

const newState = (): TimelineState => ({
  position: 0,
  received: 0,
  watermark: 0,
  partitions: 1,
  ahead: [],
  servers: new Map(),
  timeliness: newTimeliness(),
});

/** Turns log records into calls on a processor, and keeps its time. It reads no clock. */
export class Timeline {
  readonly state: TimelineState;
  /** As narrowed to the partition. */
  site: WholeSite | undefined;
  processor: Processor | undefined;
  private slackMs = SLACK_WITHOUT_SERVICES_MS;
  private assembler: SampleAssembler | undefined;
  private whole: { readonly site: WholeSite; readonly layout: Layout } | undefined;

  constructor(
    saved: TimelineState | undefined,
    private readonly setting: TimelineSetting,
  ) {
    this.state = saved ?? newState();
    if (this.state.source) this.loadSite(this.state.source, this.state.partitions);
  }

  /** True when the processor is missing, or must be built anew from history. */
  get wantsProcessor(): boolean {
    const { backfilled = Infinity, received } = this.state;
    return this.site !== undefined && (!this.processor || received - backfilled >= BACKFILL_SETTLES_MS);
  }

  get layout(): Layout {
    return this.whole!.layout;
  }

  ownStates(): ServerState[] {
    return [...this.state.servers.values()].filter((state) => this.isOwn(state));
  }

  ownRows(stream: string, batch: Batch): Batch | undefined {
    return this.layout.split(stream, batch).get(this.setting.partition);
  }

  /** Goes on with a processor that was built from history up to the watermark. */
  adopt(processor: Processor): void {
    const { watermark } = this.state;
    this.processor = processor;
    this.state.backfilled = undefined;
    for (const { stream, batch } of this.state.ahead)
      processor.push(
        stream,
        filterRows(batch, (row) => timesOf(batch)[row]! > watermark),
      );
  }

  apply({ position, received, entry }: LogRecord): void {
    const { state } = this;
    if (entry.kind === 'lost') return void (state.position = position);
    if (received < state.received - CLOCK_RESET_MS) this.restartTime(received);
    if (entry.kind === 'started' || received - state.received > OUTAGE_MS) this.processor?.resume(received);
    state.position = position;
    state.received = Math.max(state.received, received);

    if (entry.kind === 'rows') this.takeRows(entry.stream, entry.batch);
    else if (entry.kind === 'backfill') this.noteBackfill(entry.batch);
    else if (entry.kind === 'site') this.loadSite(entry.source, entry.partitions ?? 1);
    else if (entry.kind === 'servers') this.takeServers(entry.changed, entry.removed);
    if (this.site) this.advance(Math.floor((state.received - this.slackMs) / TIME_STEP_MS) * TIME_STEP_MS);
  }

  save(): TimelineState {
    return { ...this.state, assembler: this.assembler?.checkpoint() };
  }

  private restartTime(received: number): void {
    Object.assign(this.state, { received, watermark: 0, assembler: undefined, ahead: [] });
    this.processor = undefined;

    this.assembler = this.site && new SampleAssembler(this.site);
  }

  private isOwn({ service }: Pick<ServerState, 'service'>): boolean {
    return this.whole?.layout.ofService(service) === this.setting.partition;
  }

  private loadSite(source: SiteSource, partitions: number): void {
    const { state, setting, whole: earlier } = this;
    if (source.revision === earlier?.site.source.revision && partitions === earlier.layout.count) return;
    let site: WholeSite;
    try {
      site = parseWholeSite(source);
    } catch (error) {
      // Only a revision that an earlier version logged can fail here; the current one follows it.
      return setting.onSiteRefused(error);
    }
    Object.assign(state, { source, partitions });
    const layout = new Layout(site, partitions, state.servers);
    this.whole = { site, layout };
    this.site = setting.narrow(site, layout, setting.partition);
    const slacks = [...site.services.values()].filter(({ metrics }) => metrics !== 'none').map(slackOf);
    this.slackMs = slacks.length > 0 ? Math.max(...slacks) : SLACK_WITHOUT_SERVICES_MS;
    if (this.assembler) this.assembler.setSite(this.site);
    else this.assembler = new SampleAssembler(this.site, this.state.assembler);
    this.processor?.setSite(this.site);
    if (!earlier || partitions === 1) return;
    const others = [...state.servers.values()].filter((server) => !this.isOwn(server));
    this.processor?.setServerStates(
      this.ownStates(),
      others.map(({ name }) => name),
    );
    const hasMovedIn = (service: string): boolean =>
      this.isOwn({ service }) && earlier.layout.ofService(service) !== setting.partition;
    // At once, since the former partition still analyses the rows after the watermark that it has had.
    if ([...earlier.site.services.keys()].some((name) => site.services.has(name) && hasMovedIn(name)))
      state.backfilled = state.received - BACKFILL_SETTLES_MS;
  }

  private noteBackfill(batch: Batch): void {
    const { state } = this;
    this.processor?.backfilled?.();
    if (state.backfilled !== undefined || timeSpan(batch).first < state.received - GAP_FILL_MS)
      state.backfilled = state.received;
  }

  private takeServers(changed: readonly ServerState[], removed: readonly string[]): void {
    for (const server of changed) this.state.servers.set(server.name, server);
    for (const name of removed) this.state.servers.delete(name);
    this.processor?.setServerStates(
      changed.filter((state) => this.isOwn(state)),
      removed,
    );
  }

  private takeRows(stream: string, rows: Batch): void {
    const { timeliness, watermark, received } = this.state;
    if (stream === 'points') return this.assembler?.push(rows);
    const span = { after: watermark, until: received + this.slackMs, received };
    this.processor?.receive?.(stream, rows, span);
    // A join takes a row at any time, so none of its own streams' counts as late.
    if (isSiteStream(stream) && this.state.source && siteStreams(this.state.source).joined.has(stream)) return;
    const batch = timelyRows(timeliness, stream, rows, span);
    if (batch.length === 0 || !Object.hasOwn(inputStreams, stream)) return;
    this.state.ahead.push({ stream: stream as InputStream, batch, last: timeSpan(batch).last });
    this.processor?.push(stream as InputStream, batch);
  }

  private advance(watermark: number): void {
    if (watermark <= this.state.watermark) return;
    for (const { stream, batch, late } of this.assembler!.advance(watermark)) {
      this.setting.onAssembled(stream, batch);
      if (!late) this.takeRows(stream, batch);
    }
    this.state.watermark = watermark;
    this.state.ahead = this.state.ahead.filter(({ last }) => last > watermark);
    this.processor?.advance(watermark);
  }
}
