import { isServing, isStarting, type FleetServer } from '../../knowledge/cms/fleet.js';
import { wattsAt } from '../../knowledge/energy/power-curve.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { Watts } from '../../knowledge/site/watts.js';

export type Mode = 'off' | 'booting' | 'idle' | 'serving';
export type Machine = Pick<FleetServer, 'hardware' | 'size'>;

/** Only a confirmed `off` is off: a server that is stopping, or whose driver is silent, may still be drawing. */
export function modeOf(state: ServerState): Mode {
  if (state.power === 'off') return 'off';
  return isServing(state) ? 'serving' : isStarting(state) ? 'booting' : 'idle';
}

const curveKeys = new WeakMap<Watts, string>();

/** Servers that are listed one by one each have their own `watts`, though most are equal. */
function curveKey(watts: Watts): string {
  return curveKeys.getOrInsertComputed(watts, () => watts.curve.join());
}

/** What a changing set of servers draws and costs, without a pass over all of them. */
export class PowerTally {
  powered = 0;
  serving = 0;
  /** In standard servers. */
  servingSize = 0;
  pricePerHour = 0;
  #steadyWatts = 0;
  readonly #curves = new Map<string, { readonly watts: Watts; serving: number }>();

  add({ hardware: { watts, price_per_hour }, size }: Machine, mode: Mode, times = 1): void {
    if (mode !== 'off') {
      this.powered += times;
      this.pricePerHour += times * (price_per_hour ?? 0);
    }
    if (mode === 'serving') {
      this.serving += times;
      this.servingSize += times * size;
    }
    if (!watts) return;
    if (mode !== 'serving') {
      this.#steadyWatts += times * (mode === 'booting' ? watts.boot : watts[mode]);
      return;
    }
    const curve = this.#curves.get(curveKey(watts));
    if (curve) curve.serving += times;
    else this.#curves.set(curveKey(watts), { watts, serving: times });
  }

  move(machine: Machine, from: Mode, to: Mode): void {
    if (from === to) return;
    this.add(machine, from, -1);
    this.add(machine, to);
  }

  /** The share of each serving server that `load`, in standard servers, uses. */
  useAt(load: number): number {
    return this.serving > 0 ? Math.min(1, load / this.servingSize) : 0;
  }

  /** With `load`, in standard servers, spread by size over those that serve. */
  wattsAt(load: number): number {
    const use = this.useAt(load);
    let total = this.#steadyWatts;
    for (const { watts, serving } of this.#curves.values()) total += serving * wattsAt(watts, use);
    return total;
  }
}

/** The same servers, all on and serving. */
export function alwaysOn(machines: Iterable<Machine>): PowerTally {
  const tally = new PowerTally();
  for (const machine of machines) tally.add(machine, 'serving');
  return tally;
}
