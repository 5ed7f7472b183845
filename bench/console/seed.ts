import { setImmediate as pause } from 'node:timers/promises';
import type { Batch } from '../../analyze/cql/batch.js';
import {
  chunkOf,
  fineStepMs,
  replaceChunks,
  shardOf,
  SHARDS,
  type ChunkRow,
  type Tier,
} from '../../knowledge/history/chunks.js';
import { rollUp } from '../../knowledge/history/rollup.js';
import { storedStreams } from '../../knowledge/model/streams.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import { atomically, openDatabase, storeIn } from '../../knowledge/store/database.js';
import { INTERVAL_MS } from '../healthy-fleet.js';
import { CAPACITY, type MadeService } from './fleet.js';

type Figures = Readonly<Record<string, number>>;

interface Maker {
  readonly key: string;
  rowAt(time: number): Figures;
}

function serviceRow(service: MadeService, time: number): Figures {
  const { length } = service.servers;
  const { transactions, cpu, memory } = service.sample(time);
  const load = transactions * length;
  return {
    cpu,
    memory,
    transactions: load,
    reporting: length,
    serving: length,
    capacity: CAPACITY * length,
    forecast: load,
    forecast_low: load * 0.9,
    forecast_high: load * 1.1,
  };
}

function batchOf(keyColumn: string, makers: readonly Maker[], times: readonly number[]): Batch {
  const length = makers.length * times.length;
  const names = Object.keys(makers[0]!.rowAt(0));
  const figures = names.map(() => new Float64Array(length));
  const [time, codes] = [new Float64Array(length), new Int32Array(length)];
  for (let row = 0; row < length; row++) {
    codes[row] = Math.floor(row / times.length);
    time[row] = times[row % times.length]!;
    const made = makers[codes[row]!]!.rowAt(time[row]!);
    for (let column = 0; column < names.length; column++) figures[column]![row] = made[names[column]!]!;
  }
  const keys = { dictionary: makers.map(({ key }) => key), codes };
  return {
    length,
    columns: { time, [keyColumn]: keys, ...Object.fromEntries(names.map((name, column) => [name, figures[column]])) },
  };
}

/**
 * Writes history's sealed tiers directly, in chunks of the sizes that sealing gives: sending 30 days of samples would
 * take hours. Each tier reaches back as far as the pages that are timed read it.
 */
export async function seedHistory(dataFolder: string, services: readonly MadeService[], now: number): Promise<number> {
  const db = await openDatabase(storeIn(dataFolder));
  const makers: Record<string, Maker[]> = {
    services: services.map((service) => ({ key: service.name, rowAt: (time: number) => serviceRow(service, time) })),
    samples: services.flatMap((service) =>
      service.servers.map((server) => ({
        key: server,
        rowAt: service.sample,
      })),
    ),
  };
  let written = 0;
  for (const [stream, all] of Object.entries(makers)) {
    const tiers: [Tier, stepMs: number, reachMs: number, periodMs: number][] = [
      ['hourly', HOUR_MS, 30 * DAY_MS, 7 * DAY_MS],
      ['fine', fineStepMs[stream]!, stream === 'services' ? 30 * DAY_MS : DAY_MS, DAY_MS],
      ['raw', INTERVAL_MS, HOUR_MS, DAY_MS],
    ];
    for (let shard = 0; shard < SHARDS; shard++) {
      const own = all.filter(({ key }) => shardOf(key) === shard);
      for (const [tier, stepMs, reachMs, periodMs] of own.length > 0 ? tiers : []) {
        const spanMs = Math.min(periodMs, Math.ceil(20_000 / own.length) * stepMs);
        const chunks: ChunkRow[] = [];
        for (let from = Math.floor((now - reachMs) / stepMs) * stepMs; from < now; from += spanMs) {
          const times = Array.from(
            { length: Math.ceil(Math.min(spanMs, now - from) / stepMs) },
            (_, step) => from + step * stepMs,
          );
          const rows = batchOf(storedStreams[stream]!.key, own, times);
          chunks.push(chunkOf(stream, tier, shard, tier === 'raw' ? rows : rollUp([rows], stepMs), now));
          written += rows.length;
          await pause();
        }
        await atomically(db, (transaction) => replaceChunks(transaction, [], chunks));
      }
    }
  }
  await db.destroy();
  return written;
}
