import { siteFrom } from '../../../testing/site.js';
import { NeedPolicy } from './need-policy.js';
import { forecastPart } from './site.js';

export const MINUTE = 60_000;
/** A Monday. */
export const START = Date.parse('2027-01-04T00:00:00Z');

/** Repeatable noise with mean 0 and deviation 1. */
export function noise(seed = 1) {
  const uniform = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/** From 1,000 at midnight to 3,000 at noon. */
export const dailyWave = (minute) => 2000 - 1000 * Math.cos((2 * Math.PI * minute) / 1440);

/** A policy whose findings are answered at once by servers that each carry 100. */
export class PolicyRig {
  time = START;
  capacityPerServer = 100;
  starts = 0;
  stops = 0;
  demand = 0;
  unserved = 0;
  booting = [];

  constructor({ interval = '1m', boot = 5 * MINUTE, serving = 4, reserve = 0, settings = '', calendar = '{}' } = {}) {
    const yaml = `calendars: { local: ${calendar} }\nservices:\n  shop: { interval: ${interval}, design: { transactions_per_server: 100 }, ${settings} }\nservers: { web1: { service: shop, boot: ${boot}ms } }`;
    this.site = siteFrom(yaml, forecastPart);
    this.service = this.site.services.get('shop');
    this.policy = new NeedPolicy(this.service, this.site);
    Object.assign(this, { boot, serving, reserve });
  }

  get powered() {
    return this.serving + this.booting.length;
  }

  /** One interval, with nothing done about it. */
  look(load, more = {}) {
    const { serving, boot, time, capacityPerServer } = this;
    const wanted = (needed) => Math.max(this.service.min_servers, needed + this.reserve);
    const supply = {
      serving,
      servingSize: serving,
      starting: this.booting.length,
      unobserved: 0,
      bootMs: boot,
      breakEvenMs: boot,
      wanted,
    };
    this.time += this.service.interval;
    return (this.last = this.policy.observe({ time, load, capacityPerServer, supply, ...more }));
  }

  step(load, more = {}) {
    for (; this.booting[0] <= this.time; this.booting.shift()) this.serving++;
    this.demand += load ?? 0;
    this.unserved += Math.max(0, load - this.serving * this.capacityPerServer);
    const { gap } = this.look(load, more);
    if (gap?.kind === 'shortage') {
      this.booting = this.booting.concat(Array(gap.servers).fill(this.time + this.boot));
      this.starts += gap.servers;
    } else if (gap) {
      this.serving -= gap.servers;
      this.stops += gap.servers;
    }
    return this.last;
  }

  /** `loadAt` takes the minutes since the start. Gives the figures of these minutes alone. */
  run(minutes, loadAt) {
    Object.assign(this, { starts: 0, stops: 0, demand: 0, unserved: 0 });
    let [powered, least] = [0, 0];
    for (const end = this.time + minutes * MINUTE; this.time < end;) {
      const load = loadAt((this.time - START) / MINUTE);
      powered += this.powered;
      least += Math.max(1, Math.ceil(load / this.capacityPerServer));
      this.step(load);
    }
    return {
      unserved: this.unserved / this.demand,
      waste: powered / least - 1,
      starts: this.starts,
      stops: this.stops,
    };
  }
}
