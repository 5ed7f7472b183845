import { formatCount, formatNumber } from '../../knowledge/model/format.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { projectEnergy } from '../../plan/energy/projection.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import { printFigures } from './figures.js';
import type { Format } from './options.js';
import { printRecord } from './output.js';

interface EnergyOptions {
  readonly from?: number;
  readonly to?: number;
  readonly load?: [service: string, transactions: number][];
  readonly ledger?: boolean;
  readonly byDay?: boolean;
  readonly data: string;
  readonly format: Format;
}

const DEFAULT_SPAN_MS = 30 * DAY_MS;

/** Only a table ends with a total, which a program would add in again. */
function printWithTotal(rows: readonly object[], whole: object, format: Format, notes: readonly string[]): void {
  if (format === 'json') return printRecord(whole, format);
  const total = Object.fromEntries(
    Object.keys(rows[0] ?? {}).map((name, index) => [name, index === 0 ? '(all)' : Reflect.get(whole, name)]),
  );
  printFigures(format === 'table' && rows.length > 1 ? [...rows, total] : rows, format, { notes });
}

async function showLedger(site: WholeSite, options: EnergyOptions): Promise<void> {
  const { openStoredHistory } = await import('./stored-history.js');
  const { readLedger } = await import('../../plan/energy/stored-ledger.js');
  const to = Math.min(options.to ?? Infinity, Date.now());
  const { db, history, close } = await openStoredHistory(options.data);
  const ledger = await readLedger(site, db, history, options.from ?? to - DEFAULT_SPAN_MS, to).finally(close);
  const { metered } = ledger;
  const note = metered
    ? `These are modelled. On the ${formatCount(metered.servers, 'server')} with meters, off time saved ` +
      `${formatNumber(metered.metered_off_kwh)} kWh by the meters and ${formatNumber(metered.modelled_off_kwh)} by the model.`
    : 'These are modelled; no server that was off has meter readings.';
  printWithTotal(options.byDay ? ledger.days : ledger.services, ledger, options.format, [note]);
}

export async function energy(folder: string, options: EnergyOptions): Promise<void> {
  const site = loadSite(folder);
  if (options.ledger) return showLedger(site, options);
  const { from = Date.now(), to = from + DEFAULT_SPAN_MS } = options;
  const projection = projectEnergy(site, from, to, new Map(options.load));
  printWithTotal(projection.services, projection, options.format, projection.notes);
}
