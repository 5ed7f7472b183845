import type { Batch } from '../../analyze/cql/index.js';
import { cpuSeconds } from '../cpu.js';

/** Every server reports each 7.5 seconds, so that 40 rows and 5 minutes hold the same samples. One in 100 is costly. */
export interface Workload {
  readonly servers: number;
  readonly window: 'rows' | 'time';
  readonly events: number;
}

export interface Outcome {
  readonly eventsPerCpuSecond: number;
  readonly alerts: number;
  readonly bytesPerServer?: number;
}

export interface Sample {
  readonly t: number;
  readonly server: string;
  readonly tx: number;
  readonly mem: number;
}

export const START = Date.UTC(2027, 0, 1);
export const PERIOD_MS = 7500;
export const WIDTH = 40;
export const DESIGN_COST = 100;
/** Student's t for 39 degrees of freedom, one-sided at 1%. */
export const CRITICAL_T = 2.426;
export const BATCH = 1000;

/** MurmurHash3's finaliser, which Java and SQL can repeat bit for bit. */
export function scramble(seed: number): number {
  const first = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

export const namesOf = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, i) => `${prefix}-${i}`);

export interface SampleColumns extends Batch {
  readonly columns: {
    readonly t: Float64Array;
    readonly server: { readonly dictionary: readonly string[]; readonly codes: Int32Array };
    readonly tx: Float64Array;
    readonly mem: Float64Array;
  };
}

/** Gives the events from `first` on, in arrays that it uses again. */
export function columnMaker(servers: number): (first: number) => SampleColumns {
  const [t, tx, mem] = [new Float64Array(BATCH), new Float64Array(BATCH), new Float64Array(BATCH)];
  const codes = new Int32Array(BATCH);
  const batch = { length: BATCH, columns: { t, server: { dictionary: namesOf('server', servers), codes }, tx, mem } };
  const stride = 7919 % servers;
  return (first) => {
    let id = (((first % servers) * 7919) % servers) | 0;
    for (let i = 0; i < BATCH; i++) {
      const noise = scramble(first + i + 1);
      const load = 50 + (noise & 127);
      t[i] = START + Math.floor(((first + i) * PERIOD_MS) / servers);
      codes[i] = id;
      tx[i] = load;
      mem[i] = load * ((id % 100 === 0 ? 95 : 85) + ((noise >>> 8) / 16777216) * 20);
      id = id + stride < servers ? id + stride : id + stride - servers;
    }
    return batch;
  };
}

export function asRows({ columns: { t, server, tx, mem } }: SampleColumns): Sample[] {
  const rows = new Array<Sample>(BATCH);
  for (let i = 0; i < BATCH; i++)
    rows[i] = { t: t[i]!, server: server.dictionary[server.codes[i]!]!, tx: tx[i]!, mem: mem[i]! };
  return rows;
}

/** Times the second half of the events, when windows are full and code is compiled. Making the events counts. */
export function eventsPerCpuSecond(events: number, step: (first: number) => void): number {
  const half = BATCH * Math.floor(events / 2 / BATCH);
  for (let first = 0; first < half; first += BATCH) step(first);
  const began = cpuSeconds();
  for (let first = half; first < events; first += BATCH) step(first);
  return (events - half) / (cpuSeconds() - began);
}
