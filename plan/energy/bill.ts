import { calendarOf, type Calendar } from '../../knowledge/calendar/calendar.js';
import { parseClock } from '../../knowledge/calendar/local-time.js';
import { kilowattHours } from '../../knowledge/energy/power-curve.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import type { EnergySettings, EnergySite } from './site.js';

/** Rounds away the noise of long sums, and a negative zero. */
export const rounded = (value: number, digits = 3): number => Number(value.toFixed(digits)) + 0;

interface Period {
  /** Local milliseconds after midnight. */
  readonly from: number;
  readonly rate: number;
}

function periodsOf(rate: EnergySettings['tariff']): Period[] {
  if (typeof rate !== 'object') return [{ from: 0, rate: rate ?? 0 }];
  return Object.entries(rate)
    .map(([clock, value]) => ({ from: parseClock(clock)!, rate: value }))
    .sort((a, b) => a.from - b.from);
}

const rateAt = (periods: readonly Period[], clock: number): number =>
  (periods.findLast(({ from }) => from <= clock) ?? periods.at(-1)!).rate;

/** Turns servers' watts over time into the facility's kWh, money and CO2. */
export class Bill {
  #kwh = 0;
  #money = 0;
  #grams = 0;
  #isRented = false;
  readonly #settings: EnergySettings;
  readonly #calendar: Calendar;
  readonly #tariff: readonly Period[];
  readonly #carbon: readonly Period[];
  readonly #changes: readonly number[];

  constructor(site: Pick<EnergySite, 'energy' | 'calendars' | 'source'>) {
    this.#settings = site.energy;
    this.#calendar = calendarOf(site, site.energy.calendar);
    this.#tariff = periodsOf(site.energy.tariff);
    this.#carbon = periodsOf(site.energy.carbon);
    const varying = [this.#tariff, this.#carbon].filter((periods) => periods.length > 1);
    this.#changes = varying.flatMap((periods) => periods.map(({ from }) => from)).sort((a, b) => a - b);
  }

  /** Both figures may be negative, for what is taken off a saving. */
  add(from: number, to: number, watts: number, pricePerHour = 0): void {
    this.#money += (pricePerHour * (to - from)) / HOUR_MS;
    this.#isRented ||= Math.abs(pricePerHour) > 1e-9;
    if (this.#changes.length === 0)
      return this.#addEnergy(watts, to - from, this.#tariff[0]!.rate, this.#carbon[0]!.rate);
    for (let time = from; time < to;) {
      const clock = this.#calendar.wallTime(time) % DAY_MS;
      // An hour at most, so that a change of the clocks is noticed.
      const untilChange = (this.#changes.find((change) => change > clock) ?? DAY_MS) - clock;
      const length = Math.min(to - time, untilChange, HOUR_MS - (clock % HOUR_MS));
      this.#addEnergy(watts, length, rateAt(this.#tariff, clock), rateAt(this.#carbon, clock));
      time += length;
    }
  }

  #addEnergy(watts: number, ms: number, tariff: number, carbon: number): void {
    const kwh = kilowattHours(watts, ms) * this.#settings.pue;
    this.#kwh += kwh;
    this.#money += kwh * tariff;
    this.#grams += kwh * carbon;
  }

  get kwh(): number {
    return rounded(this.#kwh, 6);
  }

  /** Null when the site gives neither a tariff nor a price for its servers. */
  get cost(): number | null {
    return this.#settings.tariff === undefined && !this.#isRented ? null : rounded(this.#money, 4);
  }

  get co2Kg(): number | null {
    return this.#settings.carbon === undefined ? null : rounded(this.#grams / 1000, 6);
  }
}
