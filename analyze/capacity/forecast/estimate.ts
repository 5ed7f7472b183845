import { formatDuration, formatNumber } from '../../../knowledge/model/format.js';
import { remembering } from '../../cql/functions/scalar.js';
import { outlookOf, type Forecaster } from './forecaster.js';
import { nextCount } from './server-count.js';

/** The load expected one boot time ahead, and the range that holds it nine times in ten. */
export interface ForecastBand {
  readonly expected: number;
  readonly low: number;
  readonly high: number;
}

/** The standard servers that the load calls for, before the reserve and the limits. */
export interface Estimate {
  readonly count: number;
  /** The load to be ready for. */
  readonly peak: number;
  readonly band: ForecastBand | null;
  readonly isForecast: boolean;
  readonly reason: string;
}

/** The margin where there is no forecast to trust. */
const PLAIN_MARGIN = 0.2;
/** A load this many times what was allowed for is met without waiting for more samples. */
export const FLASH_CROWD = 1.25;

// A back-test words the same boot time for every minute of a year.
const bootText = remembering(formatDuration);

export const serversFor = (load: number, capacityPerServer: number): number =>
  Math.ceil(load / capacityPerServer - 1e-9) + 0;

export function forecastEstimate(
  forecaster: Forecaster,
  before: number,
  capacityPerServer: number,
  bootMs: number,
): Estimate {
  const { predictions, errors, calibration } = forecaster;
  const { expected, spread } = predictions[predictions.length - 1]!;
  const count = nextCount(outlookOf(forecaster, capacityPerServer), before, calibration.leastUse);
  const band = { expected, low: Math.max(0, expected + errors.low * spread), high: expected + errors.high * spread };
  // The count comes from the whole distribution, so the peak is the part of the band that the last server covers.
  const carried = count * capacityPerServer;
  const peak = Math.min(carried, Math.max(band.high, carried - capacityPerServer / 2));
  const reason = `A load of ${formatNumber(expected)} is expected in ${bootText(bootMs)}, and meeting the objective takes room for ${formatNumber(peak)}.`;
  return { count, peak, band, isForecast: true, reason };
}

export function plainEstimate(load: number, recentPeak: number, capacityPerServer: number): Estimate {
  const peak = recentPeak * (1 + PLAIN_MARGIN);
  return {
    count: serversFor(peak, capacityPerServer),
    peak,
    band: { expected: load, low: load * (1 - PLAIN_MARGIN), high: peak },
    isForecast: false,
    reason: `The load has lately reached ${formatNumber(recentPeak)}; until the forecast has learned enough, room is kept for ${formatNumber(peak)}.`,
  };
}

export const heldEstimate = (count: number, capacityPerServer: number): Estimate => ({
  count,
  peak: count * capacityPerServer,
  band: null,
  isForecast: false,
  reason: 'Some servers have not reported, so the last need stands.',
});

/** The load that must be carried whatever the estimate says. `sustained` is what the last three samples all reached. */
export function loadSeen(
  { count, band }: Estimate,
  capacityPerServer: number,
  latest: number,
  sustained: number,
): number {
  const [carried, high] = [count * capacityPerServer, band?.high ?? 0];
  // Load that the forecast called unlikely may well go on rising.
  const lasting = sustained > Math.max(carried, 1.05 * high) ? sustained * (1 + PLAIN_MARGIN) : sustained;
  return Math.max(lasting, band && latest > FLASH_CROWD * Math.max(carried, high) ? latest : 0);
}
