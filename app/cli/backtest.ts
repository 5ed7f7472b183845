import { formatDuration, formatNumber, formatTime } from '../../knowledge/model/format.js';
import { DAY_MS, MINUTE_MS } from '../../knowledge/model/time.js';
import { replayPolicies, summarise, type Backtest } from '../../scenarios/backtest/backtest.js';
import type { Demand } from '../../scenarios/backtest/demand.js';
import { trialOn } from '../../scenarios/backtest/load-source.js';
import type { PolicyName } from '../../scenarios/backtest/policy-names.js';
import type { Replay } from '../../scenarios/backtest/replay.js';
import type { WhatIf } from '../../scenarios/backtest/trial.js';
import { loadSite } from '../../workflows/loop/site.js';
import { backtestPage } from '../reports/backtest-page.js';
import { Client } from './client.js';
import type { LoadOptions, Written } from './load-options.js';
import { withLoadSource } from './load-source.js';
import type { Format } from './options.js';
import { printRecord } from './output.js';
import { printFigures, saveFile } from './figures.js';

interface BacktestOptions extends LoadOptions, WhatIf, Written {
  readonly service: string;
  readonly policy?: PolicyName;
  readonly target?: number;
  readonly steps?: string;
  readonly html?: string;
  readonly format: Format;
}

const DEFAULT_DAYS = 28;

function* stepLines({ start, loads }: Demand, { powered, serving }: Replay): Generator<string> {
  let text = 'time,demand,powered,serving\n';
  for (let minute = 0; minute < loads.length; minute++) {
    text += `${formatTime(start + minute * MINUTE_MS)},${loads[minute]! >= 0 ? loads[minute] : ''},${powered[minute]},${serving[minute]}\n`;
    if (text.length < 500_000) continue;
    yield text;
    text = '';
  }
  yield text;
}

async function replay(folder: string, options: BacktestOptions): Promise<Backtest> {
  const site = loadSite(folder);
  const trial = await withLoadSource(site, options, DEFAULT_DAYS, (source) =>
    trialOn(site, options.service, source, options),
  );
  const replays = replayPolicies(trial, options.policy && [options.policy], options.target);
  if (options.steps !== undefined) await saveFile(options.steps, stepLines(trial.demand, [...replays.values()][0]!));
  return summarise(trial, replays);
}

function ask({ url, service, policy, written, to, from }: BacktestOptions): Promise<Backtest> {
  const query = { ...written, policy, from: from ?? (to ?? Date.now()) - DEFAULT_DAYS * DAY_MS, to };
  return new Client({ url }).get(`/api/v1/services/${encodeURIComponent(service)}/backtest`, query);
}

export async function backtest(folder: string | undefined, options: BacktestOptions): Promise<void> {
  const result = await (folder === undefined ? ask(options) : replay(folder, options));
  if (options.html !== undefined) await saveFile(options.html, backtestPage(result));

  const { series, busiest, ...summary } = result;
  if (options.format === 'json') return printRecord(summary, 'json');
  const guards = Object.entries(result.guards).map(
    ([guard, plans]) => `Plans that the ${guard} guard cut short or blocked: ${plans}.`,
  );
  const { from, to, peak, capacity_per_server: capacity, boot_seconds: boot } = result;
  const basis = `From ${from} to ${to}, with a peak of ${formatNumber(peak)}. A server carries ${formatNumber(capacity)}, and boots in ${formatDuration(boot * 1000)}.`;
  printFigures(result.policies, options.format, {
    shares: ['unserved', 'waste'],
    notes: [basis, ...guards, ...result.notes],
  });
}
