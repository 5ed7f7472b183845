import { formatCount, formatNumber } from '../../knowledge/model/format.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { EnergyLedger } from '../../plan/energy/ledger.js';
import { projectEnergy, type EnergyProjection } from '../../plan/energy/projection.js';
import { loadSite } from '../../workflows/loop/site.js';
import { Client } from './client.js';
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
  readonly url: string;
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

async function ledgerOf(folder: string | undefined, options: EnergyOptions): Promise<EnergyLedger> {
  if (folder === undefined)
    return new Client(options).get('/api/v1/energy/ledger', { from: options.from, to: options.to });
  const site = loadSite(folder);
  const { openStoredHistory } = await import('./stored-history.js');
  const { readLedger } = await import('../../plan/energy/stored-ledger.js');
  const to = Math.min(options.to ?? Infinity, Date.now());
  const { db, history, close } = await openStoredHistory(options.data);
  return readLedger(site, db, history, options.from ?? to - DEFAULT_SPAN_MS, to).finally(close);
}

async function projectionOf(folder: string | undefined, options: EnergyOptions): Promise<EnergyProjection> {
  const { from = Date.now(), to = from + DEFAULT_SPAN_MS } = options;
  if (folder === undefined) return new Client(options).get('/api/v1/energy/projection', { from, to });
  return projectEnergy(loadSite(folder), from, to, new Map(options.load));
}

function printLedger(ledger: EnergyLedger, options: EnergyOptions): void {
  const { metered } = ledger;
  const note = metered
    ? `These are modelled. On the ${formatCount(metered.servers, 'server')} with meters, off time saved ` +
      `${formatNumber(metered.metered_off_kwh)} kWh by the meters and ${formatNumber(metered.modelled_off_kwh)} by the model.`
    : 'These are modelled; no server that was off has meter readings.';
  printWithTotal(options.byDay ? ledger.days : ledger.services, ledger, options.format, [note]);
}

export async function energy(folder: string | undefined, options: EnergyOptions): Promise<void> {
  if (options.ledger) return printLedger(await ledgerOf(folder, options), options);
  const projection = await projectionOf(folder, options);
  printWithTotal(projection.services, projection, options.format, projection.notes);
}
