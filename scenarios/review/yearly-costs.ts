import { Fleet } from '../../knowledge/cms/fleet.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { rounded } from '../../plan/energy/bill.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { DAY_MINUTES, peakMinute, type Demand } from '../backtest/demand.js';
import { replayCounts } from '../backtest/replay.js';
import { Trial, type WholeService } from '../backtest/trial.js';

/** At the last four weeks' load: with every server on, and with only those that each hour's peak needs. */
export interface YearlyCosts {
  readonly yearly_kwh_always_on: number | null;
  readonly yearly_cost_always_on: number | null;
  readonly yearly_kwh_as_needed: number | null;
  readonly yearly_cost_as_needed: number | null;
}

export function yearlyCosts(
  site: WholeSite,
  service: WholeService,
  { start, loads }: Demand,
  capacityPerServer: number | null,
): YearlyCosts {
  const skipped = Math.max(
    0,
    loads.findIndex((load, minute) => load >= 0 && minute >= loads.length - 28 * DAY_MINUTES),
  );
  const recent = { start: start + skipped * MINUTE_MS, loads: loads.subarray(skipped) };
  const hasServers = service.pool || new Fleet(site).serversOf(service.name).length > 0;
  const trial =
    capacityPerServer !== null && hasServers
      ? new Trial(site, service.name, recent, capacityPerServer, { boot: 0 })
      : undefined;
  const yearly = (count: (minute: number, powered: number) => number): [number | null, number | null] => {
    if (!trial) return [null, null];
    const { bill } = replayCounts(trial, count(0, 0), (minute, { powered }) => count(minute + 1, powered));
    const scale = (365.25 * DAY_MINUTES) / recent.loads.length;
    return [bill.kwh > 0 ? Math.round(bill.kwh * scale) : null, bill.cost ? rounded(bill.cost * scale, 2) : null];
  };
  const neededIn = (from: number, to: number): number | undefined => {
    const peak = recent.loads[peakMinute(recent.loads, from, to)]!;
    return peak >= 0 ? trial!.wanted(Math.ceil(peak / capacityPerServer!)) : undefined;
  };
  const all = trial && (service.pool ? neededIn(0, Infinity)! : trial.machines.length);
  const [yearly_kwh_always_on, yearly_cost_always_on] = yearly(() => all!);
  const [yearly_kwh_as_needed, yearly_cost_as_needed] = yearly((minute, powered) =>
    minute % 60 === 0 ? (neededIn(minute, minute + 60) ?? powered) : powered,
  );
  return { yearly_kwh_always_on, yearly_cost_always_on, yearly_kwh_as_needed, yearly_cost_as_needed };
}
