import { calendarOf } from '../../knowledge/calendar/calendar.js';
import { formatDay } from '../../knowledge/calendar/local-time.js';
import { Fleet, type FleetServer } from '../../knowledge/cms/fleet.js';
import { kilowattHours } from '../../knowledge/energy/power-curve.js';
import { formatTime } from '../../knowledge/model/format.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import type { MeterDay } from '../../knowledge/store/meters.js';
import type { ServerHistoryEntry } from '../../knowledge/store/servers.js';
import type { PlanSite } from '../site.js';
import { Bill, rounded } from './bill.js';
import { modeOf, PowerTally, type Mode } from './power-tally.js';

/** Modelled from the site's watts, PUE included: `saved_kwh` is `off_kwh` less `boot_kwh` and `moved_kwh`. */
export interface Savings {
  readonly off_hours: number;
  /** What the servers would have drawn at idle, less their standby. */
  readonly off_kwh: number;
  /** What booting drew above idle. */
  readonly boot_kwh: number;
  /** What their load cost on the other servers above what it would have cost on them. */
  readonly moved_kwh: number;
  readonly saved_kwh: number;
  readonly saved_cost: number | null;
  readonly saved_co2_kg: number | null;
}

/** The off time of the servers that have meters, by their readings and by the model. It is never added to `Savings`. */
export interface MeteredSavings {
  readonly servers: number;
  readonly off_hours: number;
  readonly metered_off_kwh: number;
  readonly modelled_off_kwh: number;
}

export interface EnergyLedger extends Savings {
  readonly from: string;
  readonly to: string;
  readonly currency: string | null;
  readonly metered: MeteredSavings | null;
  readonly services: readonly ({ readonly service: string } & Savings)[];
  /** Local dates. */
  readonly days: readonly ({ readonly day: string } & Savings)[];
}

export interface LedgerRecords {
  /** Oldest first, from some time before the ledger begins. */
  readonly history: readonly ServerHistoryEntry[];
  readonly meters: readonly MeterDay[];
  /** A service's load in standard servers; zero where it is not known. */
  loadAt(service: string, time: number): number;
}

/** Every time zone's midnight is a multiple of this. */
const SLICE_MS = 900_000;

class Account {
  readonly #saved: Bill;
  readonly #sums = { offMs: 0, off: 0, boot: 0, moved: 0 };

  constructor(private readonly site: PlanSite) {
    this.#saved = new Bill(site);
  }

  add(from: number, to: number, rest: Rest, savedWatts: number, savedPrice: number): void {
    this.#saved.add(from, to, savedWatts, savedPrice);
    this.#sums.offMs += rest.off * (to - from);
    this.#sums.off += rest.offWatts * (to - from);
    this.#sums.boot += rest.bootWatts * (to - from);
    this.#sums.moved += (rest.offWatts - rest.bootWatts - savedWatts) * (to - from);
  }

  get savings(): Savings {
    const { offMs, off, boot, moved } = this.#sums;
    const kwh = (wattMs: number): number => rounded(kilowattHours(wattMs, this.site.energy.pue), 6);
    const { kwh: saved_kwh, cost: saved_cost, co2Kg: saved_co2_kg } = this.#saved;
    const parts = { off_kwh: kwh(off), boot_kwh: kwh(boot), moved_kwh: kwh(moved) };
    return { off_hours: rounded(offMs / HOUR_MS, 4), ...parts, saved_kwh, saved_cost, saved_co2_kg };
  }
}

interface Standing {
  readonly mode: Mode;
  /** One of Headroom's plans stopped it, and it has not been on since. */
  readonly isOurs: boolean;
  readonly since: number;
}

const isResting = ({ mode, isOurs }: Standing): boolean => isOurs && (mode === 'off' || mode === 'booting');

/** One service as it was, beside the same service had Headroom stopped nothing. */
class Rest {
  readonly actual = new PowerTally();
  readonly unstopped = new PowerTally();
  resting = 0;
  off = 0;
  offWatts = 0;
  bootWatts = 0;

  count(server: FleetServer, standing: Standing, sign: 1 | -1): void {
    this.actual.add(server, standing.mode, sign);
    this.unstopped.add(server, isResting(standing) ? 'serving' : standing.mode, sign);
    if (!isResting(standing)) return;
    const { idle = 0, off = 0, boot = 0 } = server.hardware.watts ?? {};
    this.resting += sign;
    if (standing.mode === 'booting') this.bootWatts += sign * (boot - idle);
    else [this.off, this.offWatts] = [this.off + sign, this.offWatts + sign * (idle - off)];
  }
}

function standingAfter(entry: ServerHistoryEntry, before: Standing): Standing {
  const { server: name, time: since, maintenance, plan, ready } = entry;
  const power = entry.power === 'gone' ? 'unknown' : entry.power;
  const isStopped = plan !== undefined && (power === 'stopping' || power === 'off');
  const isOurs = !maintenance && (isStopped || (before.isOurs && !(power === 'on' && ready)));
  return { mode: modeOf({ ...entry, name, power, since }), isOurs, since };
}

function meteredSavings(
  site: PlanSite,
  meters: readonly MeterDay[],
  offMs: ReadonlyMap<string, number>,
): MeteredSavings | null {
  const readings = new Map<string, { idle: number; offTotal: number; offCount: number }>();
  for (const { server, power, lowest, total, readings: count } of meters) {
    const known = readings.get(server) ?? { idle: Infinity, offTotal: 0, offCount: 0 };
    if (power === 'on') known.idle = Math.min(known.idle, lowest);
    else [known.offTotal, known.offCount] = [known.offTotal + total, known.offCount + count];
    readings.set(server, known);
  }
  const sums = { servers: 0, ms: 0, metered: 0, modelled: 0 };
  for (const [server, { idle, offTotal, offCount }] of readings) {
    const [ms, watts] = [offMs.get(server), site.servers.get(server)?.watts];
    if (!ms || idle === Infinity || offCount === 0) continue;
    sums.servers++;
    sums.ms += ms;
    sums.metered += kilowattHours(idle - offTotal / offCount, ms) * site.energy.pue;
    sums.modelled += kilowattHours(watts ? watts.idle - watts.off : 0, ms) * site.energy.pue;
  }
  if (sums.servers === 0) return null;
  const { servers, ms, metered, modelled } = sums;
  return {
    servers,
    off_hours: rounded(ms / HOUR_MS, 4),
    metered_off_kwh: rounded(metered, 6),
    modelled_off_kwh: rounded(modelled, 6),
  };
}

/** What was really saved in [from, to): only time that a driver confirmed as off, after one of Headroom's plans. */
export function energyLedger(
  site: PlanSite,
  from: number,
  to: number,
  { history, meters, loadAt }: LedgerRecords,
): EnergyLedger {
  const calendar = calendarOf(site, site.energy.calendar);
  const fleet = new Fleet(site);
  const total = new Account(site);
  const days = new Map<number, Account>();
  const books = new Map(
    [...site.services.keys()].map((name) => [name, { rest: new Rest(), account: new Account(site), billedTo: from }]),
  );
  const standings = new Map<string, Standing>();
  const offMs = new Map<string, number>();
  for (const server of fleet.all()) {
    standings.set(server.name, { mode: 'serving', isOurs: false, since: from });
    books.get(server.service)!.rest.count(server, standings.get(server.name)!, 1);
  }

  const billUntil = (service: string, end: number): void => {
    const book = books.get(service)!;
    const { rest, account } = book;
    for (let time = book.billedTo, next; rest.resting > 0 && time < end; time = next) {
      next = Math.min(end, (Math.floor(time / SLICE_MS) + 1) * SLICE_MS);
      const [load, day] = [loadAt(service, time), calendar.dayOf(time)];
      const watts = rest.unstopped.wattsAt(load) - rest.actual.wattsAt(load);
      const price = rest.unstopped.pricePerHour - rest.actual.pricePerHour;
      if (!days.has(day)) days.set(day, new Account(site));
      for (const into of [account, total, days.get(day)!]) into.add(time, next, rest, watts, price);
    }
    book.billedTo = Math.max(book.billedTo, end);
  };
  const countOffTime = (name: string, { mode, isOurs, since }: Standing, end: number): void => {
    if (isOurs && mode === 'off') offMs.set(name, (offMs.get(name) ?? 0) + Math.max(0, end - Math.max(from, since)));
  };

  for (const entry of history) {
    const [server, before] = [fleet.server(entry.server), standings.get(entry.server)];
    if (!server || !before || entry.time >= to) continue;
    const [after, { rest }] = [standingAfter(entry, before), books.get(server.service)!];
    billUntil(server.service, entry.time);
    countOffTime(server.name, before, entry.time);
    rest.count(server, before, -1);
    rest.count(server, after, 1);
    standings.set(server.name, after);
  }
  for (const service of books.keys()) billUntil(service, to);
  for (const [name, standing] of standings) countOffTime(name, standing, to);

  return {
    from: formatTime(from),
    to: formatTime(to),
    currency: site.energy.currency ?? null,
    ...total.savings,
    metered: meteredSavings(site, meters, offMs),
    services: [...books].map(([service, { account }]) => ({ service, ...account.savings })),
    days: [...days].sort(([a], [b]) => a - b).map(([day, { savings }]) => ({ day: formatDay(day), ...savings })),
  };
}
