import { deserialize, serialize } from 'node:v8';
import type { Batch } from '../../analyze/cql/batch.js';
import { viewOf } from '../byte-table.js';
import { mappingOf, slackOf, type MonitorService, type MonitorSite } from '../site.js';
import { coresOf } from './directory.js';
import { Lane, type LaneState } from './lane.js';
import { measuresOf } from './measures.js';
import type { PointsBatch, Slot } from './points.js';
import type { StreamBatch } from './sample-rows.js';

export interface Assembled extends StreamBatch {
  /** Made from points that came after their time had passed: for history only. */
  readonly late: boolean;
}

/** The ticks, `from` to `to`, at which a server got no row on time. */
type Gap = [from: number, to: number];

interface ServiceState {
  readonly timely: LaneState;
  readonly late?: { readonly lane: LaneState; readonly newest: number; readonly heardAt: number };
  readonly gaps: Map<string, Gap[]>;
}

/** A sender's shards catch up at different speeds, so late points wait this long for each other. */
const LATE_SLACK_MS = 120_000;
const MAX_GAPS = 64;
const LATE_QUIET_MS = 30_000;
const FURTHEST_AHEAD_MS = 600_000;

class ServiceAssembler {
  private readonly timely: Lane;
  private late: { readonly lane: Lane; newest: number; heardAt: number } | undefined;
  /** Each server's latest gaps. Late points fill only those, so no sample is stored twice. */
  private readonly gaps: Map<string, Gap[]>;
  private hadRow: Uint8Array = new Uint8Array(0);
  private hadRowOf: readonly string[] = [];
  private readonly newLane: (saved?: LaneState) => Lane;
  private readonly furthestAhead: number;

  constructor(site: MonitorSite, service: MonitorService, saved?: ServiceState) {
    const measures = measuresOf(service);
    this.newLane = (state) =>
      new Lane(service.interval, measures, (server) => coresOf(site, service.name, server), state);
    this.furthestAhead = slackOf(service) + FURTHEST_AHEAD_MS;
    this.timely = this.newLane(saved?.timely);
    this.late = saved?.late && { ...saved.late, lane: this.newLane(saved.late.lane) };
    this.gaps = saved?.gaps ?? new Map();
  }

  add({ columns }: PointsBatch, ids: DataView, row: number, slot: Slot): void {
    const time = columns.time[row]!;
    const { done } = this.timely;
    if (time > done + this.furthestAhead && done > -Infinity) return;
    addTo(this.timely, columns, ids, row, slot);
    if (time > done) return;
    const late = (this.late ??= { lane: this.newLane(), newest: time, heardAt: done });
    late.newest = Math.max(late.newest, time);
    late.heardAt = done;
    addTo(late.lane, columns, ids, row, slot);
  }

  advance(watermark: number): Assembled[] {
    const timely = this.timely.advance(watermark, {
      made: (tick, servers, made) => this.noteGaps(tick, servers, made),
    });
    const assembled = timely.map((rows) => ({ ...rows, late: false }));
    const { late } = this;
    if (!late) return assembled;
    const isOver = watermark - late.heardAt > LATE_QUIET_MS + 2 * (this.furthestAhead - FURTHEST_AHEAD_MS);
    if (isOver) this.late = undefined;
    const skips = (server: string, tick: number): boolean =>
      this.gaps.get(server)?.every(([from, to]) => tick < from || tick > to) ?? false;
    const filled = late.lane.advance(late.newest - (isOver ? 0 : LATE_SLACK_MS), { skips });
    if (isOver) for (const gap of [...this.gaps.values()].flat()) gap[0] = Math.max(gap[0], late.lane.done + 1);
    return [...assembled, ...filled.map((rows) => ({ ...rows, late: true }))];
  }

  save(): ServiceState {
    return {
      timely: this.timely.save(),
      late: this.late && { ...this.late, lane: this.late.lane.save() },
      gaps: this.gaps,
    };
  }

  private noteGaps(tick: number, servers: readonly string[], made: Uint8Array): void {
    const before = this.hadRowOf === servers ? this.hadRow : [];
    for (let server = 0; server < made.length; server++) {
      if (made[server] === before[server]) continue;
      const name = servers[server]!;
      const gaps = this.gaps.getOrInsertComputed(name, () => [[-Infinity, Infinity]]);
      const last = gaps.at(-1)!;
      if (made[server] && last[1] === Infinity) last[1] = tick - 1;
      else if (!made[server] && last[1] < Infinity && gaps.push([tick, Infinity]) > MAX_GAPS) gaps.shift();
    }
    if (this.gaps.size > 2 * servers.length) {
      const present = new Set(servers);
      for (const server of this.gaps.keys()) if (!present.has(server)) this.gaps.delete(server);
    }
    this.hadRow = made;
    this.hadRowOf = servers;
  }
}

function addTo(
  lane: Lane,
  { time, value, series, server, span }: PointsBatch['columns'],
  ids: DataView,
  row: number,
  slot: Slot,
): void {
  let number = lane.find(ids, row);
  if (number < 0) number = lane.admit(series[row]!, server.dictionary[server.codes[row]!]!, slot);
  lane.add(number, time[row]!, value[row]!);
  if (span?.[row]) lane.statePeriod(number, span[row]);
}

/** Joins counters and gauges that arrive apart into samples. It has no clock, so a replay gives the same rows. */
export class SampleAssembler {
  private services = new Map<string, ServiceAssembler>();

  /** Throws if the checkpoint cannot be used. */
  constructor(site: MonitorSite, checkpoint?: Uint8Array) {
    this.build(site, checkpoint ? (deserialize(checkpoint) as Map<string, ServiceState>) : new Map());
  }

  /** Keeps the state of every series. */
  setSite(site: MonitorSite): void {
    this.build(site, this.save());
  }

  /** Takes a whole batch of the stream `points`, late and early rows included. */
  push(batch: Batch): void {
    const points = batch as PointsBatch;
    const { series, slot } = points.columns;
    const ids = viewOf(new Uint8Array(series.buffer, series.byteOffset, series.byteLength));
    const slots = slot.dictionary.map((text) => JSON.parse(text) as Slot);
    const services = slots.map(([service]) => this.services.get(service));
    for (let row = 0; row < points.length; row++) {
      const code = slot.codes[row]!;
      services[code]?.add(points, ids, row, slots[code]!);
    }
  }

  /** The rows stamped after the last watermark and up to this one, and any late ones. */
  advance(watermark: number): Assembled[] {
    return [...this.services.values()].flatMap((service) => service.advance(watermark));
  }

  checkpoint(): Uint8Array {
    return serialize(this.save());
  }

  private save(): Map<string, ServiceState> {
    return new Map([...this.services].map(([name, service]) => [name, service.save()]));
  }

  private build(site: MonitorSite, saved: ReadonlyMap<string, ServiceState>): void {
    const pushed = [...site.services.values()].filter(
      (service) => mappingOf(service) && !mappingOf(service)!.prometheus,
    );
    this.services = new Map(
      pushed.map((service) => [service.name, new ServiceAssembler(site, service, saved.get(service.name))]),
    );
  }
}
