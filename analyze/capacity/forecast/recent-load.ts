/** What the last few minutes show, which needs no history. */
export interface RecentLoad {
  /** The last three samples, oldest first. */
  readonly samples: number[];
  /** Times and loads, each higher than all after it, so the first is the peak of the window. */
  readonly peaks: { time: number; load: number }[];
}

/** Below this interval one odd sample is more likely a glitch than news, and the next is soon here. */
const SMOOTHED_BELOW_MS = 30_000;

export const newRecentLoad = (): RecentLoad => ({ samples: [], peaks: [] });

/** Returns the load to believe: the sample, or at short intervals the median of the last three. */
export function addSample({ samples }: RecentLoad, load: number, intervalMs: number): number {
  if (samples.push(load) > 3) samples.shift();
  if (intervalMs >= SMOOTHED_BELOW_MS || samples.length < 3) return load;
  const [first, second] = samples as [number, number, number];
  return Math.max(Math.min(first, second), Math.min(Math.max(first, second), load));
}

/** The load that all of the last three samples reached. */
export const sustainedLoad = ({ samples }: RecentLoad): number =>
  samples.length < 3 ? 0 : Math.min(samples[0]!, samples[1]!, samples[2]!);

/** Adds a load, and returns the highest of the window that ends with it. */
export function trackPeak({ peaks }: RecentLoad, time: number, load: number, windowMs: number): number {
  while (peaks.length > 0 && peaks[peaks.length - 1]!.load <= load) peaks.pop();
  peaks.push({ time, load });
  while (peaks[0]!.time <= time - windowMs) peaks.shift();
  return peaks[0]!.load;
}
