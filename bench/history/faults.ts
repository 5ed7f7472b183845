import type { Sample } from '../diagnosis/fleet.js';

/** `progress` runs from 0 at the fault's onset to 1 when it strikes; `size` is about 1. */
export type Fault = (sample: Sample, progress: number, size: number) => void;

function scaleLoad(sample: Sample, factor: number): void {
  sample.transactions *= factor;
  sample.cpu *= factor;
}

/** The thresholds of the comparison were chosen on these. */
export const tunedFaults: Readonly<Record<string, Fault>> = {
  'memory leak': (sample, progress, size) => void (sample.memory += 900e6 * size * progress),
  'cost step': (sample, progress, size) => void (sample.cpu *= progress > 0.5 ? 1 + 0.6 * size : 1),
  'latency ramp': (sample, progress, size) => void (sample.latency *= 1 + 2 * size * progress),
};

/** These were run only after that. */
export const untunedFaults: Readonly<Record<string, Fault>> = {
  'retry storm': (sample, progress, size) => {
    scaleLoad(sample, 1 + 2.5 * size * progress ** 2);
    sample.latency *= 1 + 1.5 * size * progress ** 2;
  },
  'traffic draining away': (sample, progress, size) => scaleLoad(sample, 1 - Math.min(0.95, 0.8 * size) * progress),
  'collector thrashing': (sample, progress, size) => {
    sample.memory += 700e6 * size * Math.min(1, 1.5 * progress);
    sample.cpu *= 1 + size * progress ** 3;
  },
  'lock convoys': (sample, progress, size) =>
    void (sample.latency *= 1 + size * (1 - Math.cos(6 * Math.PI * progress))),
  'cache flush': (sample, progress, size) => {
    const cold = progress > 0.5 ? size * Math.exp(-3 * (progress - 0.5)) : 0;
    sample.memory *= 1 - 0.45 * cold;
    sample.latency *= 1 + 2 * cold;
  },
  'thermal throttling': (sample, progress, size) => {
    const slowness = 1 + 0.25 * size * Math.floor(4 * progress);
    sample.cpu *= slowness;
    sample.latency *= slowness;
  },
};
