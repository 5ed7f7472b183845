import path from 'node:path';
import { quantile } from 'simple-statistics';
import { timesOf } from '../../knowledge/history/arrange.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { demandColumns, readAll } from '../../monitor/files/read.js';
import type { Demand } from '../../scenarios/backtest/demand.js';
import { Random } from '../../scenarios/simulator/random.js';

export const PER_SERVER = 1000;
const DAYS = 21;
const BUSY_SERVERS = 50;
const SEED = 44_372_355;

/** Three weeks of `FILE[:DAYS_TO_SKIP]` by the minute, scaled so that the busiest 0.5% of minutes take 50 servers. */
export async function readTrace(spec: string): Promise<{ name: string; demand: Demand }> {
  const [, file, skip = 0] = /^(.*?)(?::(\d+))?$/.exec(spec)!;
  const batch = await readAll(file!, demandColumns);
  const [times, values] = [timesOf(batch), batch.columns.transactions as Float64Array];
  const start = times[0]! + Number(skip) * 1440 * MINUTE_MS;
  // Straight lines between coarse rows would be too easy to forecast.
  const spread = (times.at(-1)! - times[0]!) / times.length > 2 * MINUTE_MS ? 0.02 : 0;
  const random = new Random(SEED);
  let row = 0;
  const loads = Array.from({ length: Math.min(DAYS * 1440, (times.at(-1)! - start) / MINUTE_MS) }, (_, minute) => {
    const time = start + minute * MINUTE_MS;
    while (times[row + 1]! <= time) row++;
    const along = (time - times[row]!) / (times[row + 1]! - times[row]!);
    return (values[row]! + along * (values[row + 1]! - values[row]!)) * (1 + spread * random.normal());
  });
  const scale = (BUSY_SERVERS * PER_SERVER) / quantile(loads, 0.995);
  return { name: path.basename(spec), demand: { start, loads: Float64Array.from(loads, (load) => load * scale) } };
}

/** A daily and weekly wave with noise. */
export function madeUpDemand(days: number): Demand {
  const random = new Random(SEED);
  const loads = Float64Array.from({ length: days * 1440 }, (_, minute) => {
    const weekday = Math.floor(minute / 1440) % 7 < 5 ? 1 : 0.7;
    return PER_SERVER * weekday * (30 - 20 * Math.cos((2 * Math.PI * minute) / 1440)) * (1 + 0.02 * random.normal());
  });
  return { start: Date.parse('2027-01-04T00:00:00Z'), loads };
}
