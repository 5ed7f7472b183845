import { Fleet } from '../../knowledge/cms/fleet.js';
import { formatCount, formatNames, formatTime } from '../../knowledge/model/format.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { reachOf } from '../dsl/reach.js';
import type { PlanService, PlanSite } from '../site.js';
import { firings, lastFiring, timerOperations, type Firing } from '../timers/firings.js';
import { Bill, rounded } from './bill.js';
import { alwaysOn, type PowerTally } from './power-tally.js';
import { Rehearsal, restingState } from './rehearsal.js';
import { checkSpan } from './span.js';

/** Facility figures, PUE included. Money and CO2 are null where the site gives no rate. */
export interface ProjectedEnergy {
  readonly servers: number;
  readonly off_hours: number;
  readonly starts: number;
  readonly always_on_kwh: number;
  readonly kwh: number;
  readonly saved_kwh: number;
  readonly cost: number | null;
  readonly saved_cost: number | null;
  readonly co2_kg: number | null;
  readonly saved_co2_kg: number | null;
}

export interface EnergyProjection extends ProjectedEnergy {
  readonly from: string;
  readonly to: string;
  readonly pue: number;
  readonly currency: string | null;
  readonly services: readonly ({ readonly service: string } & ProjectedEnergy)[];
  readonly notes: readonly string[];
}

/** Keeps what one service uses beside what it would use always on. */
class Account {
  readonly used: Bill;
  readonly baseline: Bill;
  servers = 0;
  offMs = 0;
  starts = 0;

  constructor(site: PlanSite) {
    this.used = new Bill(site);
    this.baseline = new Bill(site);
  }

  add(from: number, to: number, actual: PowerTally, allOn: PowerTally, load: number): void {
    this.used.add(from, to, actual.wattsAt(load), actual.pricePerHour);
    this.baseline.add(from, to, allOn.wattsAt(load), allOn.pricePerHour);
    this.offMs += Math.max(0, allOn.powered - actual.powered) * (to - from);
  }

  get figures(): ProjectedEnergy {
    const { used, baseline } = this;
    const saved = (before: number | null, after: number | null): number | null =>
      before === null ? null : rounded(before - (after ?? 0));
    return {
      servers: this.servers,
      off_hours: rounded(this.offMs / HOUR_MS),
      starts: this.starts,
      always_on_kwh: rounded(baseline.kwh),
      kwh: rounded(used.kwh),
      saved_kwh: rounded(baseline.kwh - used.kwh),
      cost: used.cost,
      saved_cost: saved(baseline.cost, used.cost),
      co2_kg: used.co2Kg,
      saved_co2_kg: saved(baseline.co2Kg, used.co2Kg),
    };
  }
}

/** The last week's firings and each timer's last, which together leave the servers as they are at `from`. */
function firingsBefore(site: PlanSite, from: number): Firing[] {
  const weekBefore = from - 7 * DAY_MS;
  const earlier = timerOperations(site).flatMap((operation) => {
    const time = lastFiring(site, operation, weekBefore - 1);
    return time === undefined ? [] : { time, operation };
  });
  return [...earlier.sort((a, b) => a.time - b.time), ...firings(site, weekBefore, from)];
}

function standardLoads(site: PlanSite, loads: ReadonlyMap<string, number>): Map<string, number> {
  return new Map(
    [...loads].map(([name, load]) => {
      const service = site.services.get(name);
      if (!service)
        throw new UserError(`There is no service "${name}"; ${suggest(name, [...site.services.keys()])}`, 'missing');
      const capacity = service.design.transactions_per_server;
      if (!capacity)
        throw new UserError(`A load for ${name} needs its design's transactions_per_server; add it to the site.`);
      return [name, load / capacity];
    }),
  );
}

function notesOn(site: PlanSite, loads: ReadonlyMap<string, number>): string[] {
  const unrated = [...site.servers.values()].filter(({ watts }) => !watts).map(({ name }) => name);
  const timers = new Set(timerOperations(site));
  const byFinding = Object.entries(site.operations).flatMap(([name, { event }]) =>
    !timers.has(name) && event.kind !== 'manual' && reachOf(site, name).switched.size > 0 ? name : [],
  );
  const namesOf = (holds: (service: PlanService) => boolean): string[] =>
    [...site.services.values()].filter(holds).map(({ name }) => name);
  const unloaded = namesOf(({ name, metrics }) => metrics !== 'none' && !loads.has(name));
  const pools = namesOf(({ pool }) => pool !== undefined);
  return [
    unrated.length > 0 &&
      `No watts are given for ${formatCount(unrated.length, 'server')}, which count as none: ${formatNames(unrated)}.`,
    unloaded.length > 0 &&
      `No load is given for ${formatNames(unloaded)}, so their servers idle and no timer is held back by need.`,
    pools.length > 0 && `Pools begin at their min_servers: ${formatNames(pools)}.`,
    byFinding.length > 0 &&
      `What ${formatNames(byFinding)} would do depends on findings and is left out; a back-test shows it.`,
  ].filter((note) => note !== false);
}

/** What the site's timers would use in [from, to), through the live planner and guards, against always on. */
export function projectEnergy(
  site: PlanSite,
  from: number,
  to: number,
  loads: ReadonlyMap<string, number> = new Map(),
): EnergyProjection {
  checkSpan(from, to);
  const standard = standardLoads(site, loads);
  const members = [...site.services.values()].flatMap(({ name, pool, min_servers }) =>
    Array.from({ length: pool ? min_servers : 0 }, (_, index) => restingState(`${name}-${index + 1}`, name, true)),
  );
  const states = [
    ...[...site.servers.values()].map(({ name, service }) => restingState(name, service, true)),
    ...members,
  ];
  const fleet = new Fleet(site, states);
  const total = new Account(site);
  const parts = [...site.services.keys()].map((service) => {
    const allOn = alwaysOn(fleet.serversOf(service));
    return { service, allOn, account: new Account(site), load: standard.get(service) ?? 0 };
  });

  let billedTo = from;
  const earlier = firingsBefore(site, from);
  const rehearsal = new Rehearsal(site, states, earlier[0]?.time ?? from, (time) => {
    if (time <= billedTo) return;
    for (const { service, allOn, account, load } of parts) {
      for (const into of [account, total]) into.add(billedTo, time, rehearsal.tallies.get(service)!, allOn, load);
    }
    billedTo = time;
  });
  for (const { service, load } of parts) {
    const capacityPerServer = site.services.get(service)!.design.transactions_per_server ?? null;
    const transactions = loads.get(service) ?? 0;
    const figures = {
      load: transactions,
      peak: transactions,
      capacityPerServer,
      needed: Math.ceil(load),
      wanted: null,
    };
    // The load is the same throughout, so this need never grows old.
    rehearsal.needs.set(service, { service, time: to, fresh: true, ...figures, reasons: [] });
  }
  for (const firing of earlier) rehearsal.fire(firing);
  rehearsal.advanceTo(from);
  rehearsal.starts.clear();
  for (const firing of firings(site, from, to)) rehearsal.fire(firing);
  rehearsal.advanceTo(to);

  for (const { service, allOn, account } of parts) {
    total.servers += account.servers = allOn.powered;
    total.starts += account.starts = rehearsal.starts.get(service) ?? 0;
  }
  const objections = [...rehearsal.objections.keys()];
  return {
    from: formatTime(from),
    to: formatTime(to),
    pue: site.energy.pue,
    currency: site.energy.currency ?? null,
    ...total.figures,
    services: parts.map(({ service, account }) => ({ service, ...account.figures })),
    notes: [
      ...notesOn(site, loads),
      ...(objections.length > 0 ? [`Guards held servers back: ${formatNames(objections)}.`] : []),
    ],
  };
}
