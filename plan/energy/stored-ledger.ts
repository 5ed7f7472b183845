import { valueAt } from '../../analyze/cql/batch.js';
import type { History } from '../../knowledge/history/history.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import type { Database } from '../../knowledge/store/database.js';
import { readMeterDays } from '../../knowledge/store/meters.js';
import { readServerHistory } from '../../knowledge/store/servers.js';
import type { PlanSite } from '../site.js';
import { energyLedger, type EnergyLedger } from './ledger.js';
import { checkSpan } from './span.js';

/** How far back to look for the plan that stopped a server which is already off when the ledger begins. */
const LOOK_BACK_MS = 7 * DAY_MS;

/** `to` must not be in the future, or servers that are off now would be counted as staying off. */
export async function readLedger(
  site: PlanSite,
  db: Database,
  history: History,
  from: number,
  to: number,
): Promise<EnergyLedger> {
  checkSpan(from, to);
  const entries = await readServerHistory(db, { from: from - LOOK_BACK_MS, to });
  const keys = [...new Set(entries.flatMap(({ service, power }) => (power === 'off' ? service : [])))];
  const stepMs = to - from > 8 * DAY_MS ? HOUR_MS : HOUR_MS / 4;
  const loads = new Map(keys.map((service) => [service, new Map<number, number>()]));
  for await (const { length, columns } of history.read({ stream: 'services', from, to, keys, stepMs })) {
    for (let row = 0; row < length; row++) {
      const service = valueAt(columns.service, row) as string;
      const capacity = site.services.get(service)?.design.transactions_per_server ?? valueAt(columns.capacity, row);
      const load = Number(valueAt(columns.transactions, row)) / Number(capacity);
      if (Number.isFinite(load)) loads.get(service)!.set(Number(valueAt(columns.time, row)) / stepMs, load);
    }
  }
  return energyLedger(site, from, to, {
    history: entries,
    meters: await readMeterDays(db, from, to),
    loadAt: (service, time) => loads.get(service)?.get(Math.floor(time / stepMs)) ?? 0,
  });
}
