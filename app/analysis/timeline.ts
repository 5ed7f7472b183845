import { filterRows, type Batch } from '../../analyze/cql/batch.js';
import { timesOf, timeSpan } from '../../knowledge/history/arrange.js';
import type { LogRecord } from '../../knowledge/log/stream-log.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { SampleAssembler } from '../../monitor/metrics/assembler.js';
import { slackOf } from '../../monitor/site.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Processor } from './processor.js';
import { newTimeliness, timelyRows, type Timeliness } from './timeliness.js';

/** Ticks are logged every second, so a longer gap means that Headroom itself was away. */
const OUTAGE_MS = 5000;
/** The machine's clock was set back by more than this: every row would be late until it caught up. */
const CLOCK_RESET_MS = 60_000;
const BACKFILL_SETTLES_MS = 10_000;
/** A backfill that reaches back no further only fills a gap, and is not worth what the processor has learned. */
const GAP_FILL_MS = 6 * 3_600_000;
const TIME_STEP_MS = 250;
const SLACK_WITHOUT_SERVICES_MS = 20_000;

/** All that the log has said so far, apart from rows. */
export interface TimelineState {
  position: number;
  received: number;
  /** No row at or before this time is analysed any more. */
  watermark: number;
  source?: SiteSource;
  /** When the latest backfill arrived that has not been replayed. */
  backfilled?: number;
  readonly servers: Map<string, ServerState>;
  readonly timeliness: Timeliness;
  assembler?: Uint8Array;
}

const newState = (): TimelineState => ({
  position: 0,
  received: 0,
  watermark: 0,
  servers: new Map(),
  timeliness: newTimeliness(),
});

/** Turns log records into calls on a processor, and keeps its time. It reads no clock. */
export class Timeline {
  readonly state: TimelineState;
  site: WholeSite | undefined;
  processor: Processor | undefined;
  private slackMs = SLACK_WITHOUT_SERVICES_MS;
  private assembler: SampleAssembler | undefined;
  /** Rows that the processor holds until time reaches them; one that replaces it must have them too. */
  private ahead: { stream: InputStream; batch: Batch; last: number }[] = [];

  constructor(
    saved: TimelineState | undefined,
    private readonly onAssembled: (stream: InputStream, batch: Batch) => void,
    private readonly onSiteRefused: (error: unknown) => void,
  ) {
    this.state = saved ?? newState();
    if (this.state.source) this.loadSite(this.state.source);
  }

  /** True when the processor is missing, or must be built anew from history. */
  get wantsProcessor(): boolean {
    const { backfilled = Infinity, received } = this.state;
    return this.site !== undefined && (!this.processor || received - backfilled >= BACKFILL_SETTLES_MS);
  }

  /** Goes on with a processor that was built from history up to the watermark. */
  adopt(processor: Processor): void {
    const { watermark } = this.state;
    this.processor = processor;
    this.state.backfilled = undefined;
    for (const { stream, batch } of this.ahead)
      processor.push(
        stream,
        filterRows(batch, (row) => timesOf(batch)[row]! > watermark),
      );
  }

  apply({ position, received, entry }: LogRecord): void {
    const { state } = this;
    if (received < state.received - CLOCK_RESET_MS) this.restartTime(received);
    if (entry.kind === 'started' || received - state.received > OUTAGE_MS) this.processor?.resume(received);
    state.position = position;
    state.received = Math.max(state.received, received);

    if (entry.kind === 'rows') this.takeRows(entry.stream, entry.batch);
    else if (entry.kind === 'backfill') this.noteBackfill(entry.batch);
    else if (entry.kind === 'site' && entry.source.revision !== this.site?.source.revision) this.loadSite(entry.source);
    else if (entry.kind === 'servers') this.takeServers(entry.changed, entry.removed);
    if (this.site) this.advance(Math.floor((state.received - this.slackMs) / TIME_STEP_MS) * TIME_STEP_MS);
  }

  save(): TimelineState {
    return { ...this.state, assembler: this.assembler?.checkpoint() };
  }

  private restartTime(received: number): void {
    Object.assign(this.state, { received, watermark: 0, assembler: undefined });
    this.processor = undefined;
    this.ahead = [];
    this.assembler = this.site && new SampleAssembler(this.site);
  }

  private loadSite(source: SiteSource): void {
    try {
      this.site = parseWholeSite(source);
    } catch (error) {
      // Only a revision that an earlier version logged can fail here; the current one follows it.
      return this.onSiteRefused(error);
    }
    this.state.source = source;
    const slacks = [...this.site.services.values()].map(slackOf);
    this.slackMs = slacks.length > 0 ? Math.max(...slacks) : SLACK_WITHOUT_SERVICES_MS;
    if (this.assembler) this.assembler.setSite(this.site);
    else this.assembler = new SampleAssembler(this.site, this.state.assembler);
    this.processor?.setSite(this.site);
  }

  private noteBackfill(batch: Batch): void {
    const { state } = this;
    if (state.backfilled !== undefined || timeSpan(batch).first < state.received - GAP_FILL_MS)
      state.backfilled = state.received;
  }

  private takeServers(changed: readonly ServerState[], removed: readonly string[]): void {
    for (const server of changed) this.state.servers.set(server.name, server);
    for (const name of removed) this.state.servers.delete(name);
    this.processor?.setServerStates(changed, removed);
  }

  private takeRows(stream: string, rows: Batch): void {
    const { timeliness, watermark, received } = this.state;
    if (stream === 'points') return this.assembler?.push(rows);
    if (!Object.hasOwn(inputStreams, stream)) return;
    const batch = timelyRows(timeliness, stream, rows, { after: watermark, until: received + this.slackMs, received });
    if (batch.length === 0) return;
    this.ahead.push({ stream: stream as InputStream, batch, last: timeSpan(batch).last });
    this.processor?.push(stream as InputStream, batch);
  }

  private advance(watermark: number): void {
    if (watermark <= this.state.watermark) return;
    for (const { stream, batch } of this.assembler!.advance(watermark)) {
      this.onAssembled(stream, batch);
      this.takeRows(stream, batch);
    }
    this.state.watermark = watermark;
    this.ahead = this.ahead.filter(({ last }) => last > watermark);
    this.processor?.advance(watermark);
  }
}
