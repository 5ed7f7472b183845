import type { Batch } from '../../analyze/cql/batch.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import { Random } from '../../scenarios/simulator/random.js';

export const START = Date.UTC(2027, 0, 4);

/** The design that the simulated servers follow. */
export const DESIGN = { cpuIdle: 2, cpuCost: 0.4, memoryIdle: 600e6, memoryCost: 2.5e6 };

export interface Sample {
  transactions: number;
  cpu: number;
  memory: number;
  latency: number;
  /** Set to false for a sample that is never sent. */
  sent: boolean;
}

export interface FleetOptions {
  readonly servers: number;
  readonly seed?: number;
  readonly prefix?: string;
  readonly stepMs?: number;
  /** One server's mean load, by hours since the start. */
  readonly load?: (hours: number) => number;
  /** Of the cost per transaction: its standard deviation as a share, lag-one correlation and degrees of freedom. */
  readonly noise?: number;
  readonly correlation?: number;
  readonly tail?: number;
  /** How far a server's true cost may be from the design. */
  readonly bias?: number;
  /** Bytes freed by each garbage collection. */
  readonly garbage?: number;
  /** Harmless events for each server a day. */
  readonly bursts?: number;
  readonly restarts?: number;
  /** Changes a sample, to inject a fault. */
  readonly fault?: (sample: Sample, server: number, hours: number) => void;
}

/** Quiet at four in the morning, with a shoulder at noon and a peak in the evening. */
export function dailyLoad(hours: number): number {
  const angle = (2 * Math.PI * (hours - 4)) / 24;
  return 66 - 42 * Math.cos(angle) - 17 * Math.cos(2 * angle) - 8 * Math.sin(angle);
}

/** Draws from SplitMix32. Lehmer's successive numbers lie on a lattice, which skews the far tails that cause false alarms. */
export class Noise extends Random {
  constructor(private counter: number) {
    super(0);
  }

  override next(): number {
    let bits = (this.counter = (this.counter + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (((bits ^ (bits >>> 15)) >>> 0) + 0.5) / 2 ** 32;
  }
}

const RESTART = { silent: 6, warming: 18 };

/** Web servers with correlated noise, a garbage collector, bursts and restarts. */
export class SimulatedFleet {
  readonly names: string[];
  /** When each server's latest harmless burst began. */
  readonly burstTimes: number[][];
  time = START;
  private readonly random: Random;
  private readonly servers;

  constructor(private readonly options: FleetOptions) {
    const { servers, seed = 1, prefix = 'web', bias = 0.03 } = options;
    const random = (this.random = new Noise(Math.imul(seed, 0x2c1b3c6d)));
    this.names = Array.from({ length: servers }, (_, index) => `${prefix}${index + 1}`);
    this.burstTimes = this.names.map(() => []);
    this.servers = this.names.map(() => ({
      cpuBias: random.uniform(1 - bias, 1 + bias),
      memoryBias: random.uniform(1 - bias, 1 + bias),
      cpuNoise: 0,
      memoryNoise: 0,
      heap: random.uniform(),
      samplesToFill: random.uniform(20, 60),
      burstLeft: 0,
      burstFactor: 1,
      restartLeft: 0,
    }));
  }

  /** The samples of the next steps. */
  next(steps = 1): Batch {
    const { stepMs = 10_000, load = dailyLoad, fault } = this.options;
    const size = steps * this.names.length;
    const column = (): Float64Array => new Float64Array(size);
    const numbers = { time: column(), transactions: column(), cpu: column(), memory: column(), latency: column() };
    const codes = new Int32Array(size);
    let length = 0;
    for (let step = 0; step < steps; step++) {
      const hours = ((this.time += stepMs) - START) / HOUR_MS;
      const meanLoad = load(hours);
      for (let server = 0; server < this.names.length; server++) {
        const sample = this.sample(server, meanLoad, stepMs / DAY_MS);
        fault?.(sample, server, hours);
        if (!sample.sent) continue;
        numbers.time[length] = this.time;
        numbers.transactions[length] = sample.transactions;
        numbers.cpu[length] = Math.min(100, Math.max(0, sample.cpu));
        numbers.memory[length] = sample.memory;
        numbers.latency[length] = sample.latency;
        codes[length++] = server;
      }
    }
    const filled = Object.entries(numbers).map(([name, values]) => [name, values.subarray(0, length)]);
    const server = { dictionary: this.names, codes: codes.subarray(0, length) };
    return { length, columns: { ...Object.fromEntries(filled), server } };
  }

  private sample(index: number, meanLoad: number, days: number): Sample {
    const { noise = 0.06, correlation = 0.6, tail = 30, garbage = 200e6, bursts = 2, restarts = 0.3 } = this.options;
    const { random } = this;
    const server = this.servers[index]!;
    const transactions = random.poisson(meanLoad);
    const fresh = noise * Math.sqrt(1 - correlation ** 2);
    server.cpuNoise = correlation * server.cpuNoise + fresh * random.student(tail);
    server.memoryNoise = correlation * server.memoryNoise + fresh * random.student(tail);
    server.heap = (server.heap + (random.uniform(0.5, 1.5) * (0.3 + transactions / 100)) / server.samplesToFill) % 1;

    const chance = random.uniform() / days;
    if (chance < bursts) {
      server.burstLeft = Math.floor(random.uniform(2, 5));
      server.burstFactor = random.uniform(1.3, 2);
      this.burstTimes[index]!.push(this.time);
    } else if (chance < bursts + restarts) server.restartLeft = RESTART.silent + RESTART.warming;
    const burst = server.burstLeft-- > 0 ? server.burstFactor : 1;
    const warming = 1 + (0.25 * Math.max(0, server.restartLeft--)) / RESTART.warming;

    const cpuCost = DESIGN.cpuCost * server.cpuBias * (1 + server.cpuNoise) * burst * warming;
    const memoryCost = DESIGN.memoryCost * server.memoryBias * (1 + server.memoryNoise);
    return {
      transactions,
      cpu: DESIGN.cpuIdle + cpuCost * transactions + 0.3 * random.normal(),
      memory: DESIGN.memoryIdle + memoryCost * transactions + (server.heap - 0.5) * garbage,
      latency: (0.04 + 0.0001 * transactions) * (1 + random.uniform(-0.15, 0.15)),
      sent: server.restartLeft < RESTART.warming,
    };
  }
}
