// With trace files: waste beside an HPA tuned in hindsight for each. With none: the speed of the policy and back-test.
import { parseArgs } from 'node:util';
import { geometricMean } from 'simple-statistics';
import { supplyOf } from '../../analyze/capacity/forecast/supply.js';
import { formatTable } from '../../app/cli/output.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { formatNumber, formatPercent } from '../../knowledge/model/format.js';
import { siteSource } from '../../knowledge/site/source.js';
import { replayPolicies } from '../../scenarios/backtest/backtest.js';
import { hpa } from '../../scenarios/backtest/baselines.js';
import type { Demand } from '../../scenarios/backtest/demand.js';
import { replayScaler } from '../../scenarios/backtest/policies.js';
import type { Replay } from '../../scenarios/backtest/replay.js';
import { scoreOf } from '../../scenarios/backtest/score.js';
import { Trial } from '../../scenarios/backtest/trial.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { NeedPolicy } from '../../analyze/capacity/forecast/need-policy.js';
import { cpuSecondsOf } from '../cpu.js';
import { madeUpDemand, PER_SERVER, readTrace } from './traces.js';

const WARM_UP_MINUTES = 3 * 1440;
const OBJECTIVE = 0.001;

const operations = `
operations:
  grow:
    event: { finding: shortage, service: shop }
    conditions: { spare: { service: shop, power: off } }
    actions: [{ turn-on: { from: spare, count: finding.servers } }]
  shrink:
    event: { finding: surplus, service: shop }
    conditions: { working: { service: shop, power: on } }
    actions: [{ turn-off: { from: working, count: finding.servers } }]`;

function trialOf(demand: Demand, servers: number, isPlanned: boolean): Trial {
  const yaml = `
services: { shop: { reserve: { servers: 0 }, design: { transactions_per_server: ${PER_SERVER} } } }
servers: { "web[1-${servers}]": { service: shop, boot: 5m, watts: { off: 8, idle: 120, full: 310 } } }${isPlanned ? operations : ''}`;
  return new Trial(parseWholeSite(siteSource('.', { 'site.yaml': yaml })), 'shop', demand, PER_SERVER);
}

function afterWarmUp(trial: Trial, replay: Replay) {
  const { unserved, waste } = scoreOf(trial, replay, WARM_UP_MINUTES);
  const powered = replay.powered.subarray(WARM_UP_MINUTES);
  const starts = powered.reduce((sum, count, minute) => sum + Math.max(0, count - (powered[minute - 1] ?? count)), 0);
  return { unserved, waste: Math.max(waste, 0.005), starts: Math.max(starts, 1) };
}

/** The least wasteful HPA that leaves no more unserved than Headroom or the objective; failing that, the safest. */
function tunedHpa(trial: Trial, unserved: number) {
  const scores = Array.from({ length: 41 }, (_, step) => 0.2 + 0.02 * step).flatMap((target) =>
    [5, 15, 60].map((minutes) => afterWarmUp(trial, replayScaler(trial, hpa(trial.firstNeed, target, minutes)))),
  );
  const safeEnough = scores.filter((score) => score.unserved <= Math.max(unserved, OBJECTIVE));
  return safeEnough.sort((a, b) => a.waste - b.waste)[0] ?? scores.sort((a, b) => a.unserved - b.unserved)[0]!;
}

async function compareWaste(specs: readonly string[], isPlanned: boolean): Promise<void> {
  const results = [];
  for (const spec of specs) {
    const { name, demand } = await readTrace(spec);
    const trial = trialOf(demand, 400, isPlanned);
    const ours = afterWarmUp(trial, replayPolicies(trial, ['headroom']).get('headroom')!);
    results.push({ name, ours, rival: tunedHpa(trial, ours.unserved) });
  }
  const rows = results.map(({ name, ours, rival }) => ({
    trace: name,
    unserved: formatPercent(ours.unserved),
    waste: formatPercent(ours.waste),
    starts: ours.starts,
    hpa_unserved: formatPercent(rival.unserved),
    hpa_waste: formatPercent(rival.waste),
    hpa_starts: rival.starts,
    ratio: formatNumber(rival.waste / ours.waste),
  }));
  const gain = geometricMean(results.map(({ ours, rival }) => rival.waste / ours.waste));
  const churn = geometricMean(results.map(({ ours, rival }) => ours.starts / rival.starts));
  console.log(
    `${formatTable(rows)}The tuned HPA wastes ${formatNumber(gain)} times as much; Headroom makes ${formatNumber(churn)} times its starts.`,
  );
}

function timeManyServices(services: number, minutes: number): void {
  const { site, demand } = trialOf(madeUpDemand(1), 60, false);
  const service = { ...site.services.get('shop')!, interval: 10_000 };
  const supply = supplyOf(new Fleet(site), 'shop');
  const policies = Array.from({ length: services }, () => new NeedPolicy(service, site));
  const past = demand.loads.subarray(0, 300);
  for (const policy of policies)
    policy.warm(
      past.map((_, minute) => demand.start + minute * 60_000),
      past,
    );
  const seconds = cpuSecondsOf(() => {
    for (let sample = 6 * past.length; sample < 6 * (past.length + minutes); sample++) {
      const [time, load] = [demand.start + sample * 10_000, demand.loads[Math.floor(sample / 6)]!];
      for (const policy of policies) policy.observe({ time, load, capacityPerServer: PER_SERVER, supply });
    }
  });
  console.log(`${services} services at an interval of 10 s take ${formatPercent(seconds / (60 * minutes))} of a core.`);
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { planned: { type: 'boolean' } } });
if (positionals.length > 0) await compareWaste(positionals, values.planned ?? false);
else {
  timeManyServices(1000, 20);
  for (const [servers, isPlanned] of [
    [400, false],
    [60, true],
    [400, true],
  ] as const) {
    const trial = trialOf(madeUpDemand(365), servers, isPlanned);
    const seconds = cpuSecondsOf(() => replayPolicies(trial, ['headroom']));
    console.log(
      `A year of minutes on ${servers} servers, ${isPlanned ? 'through the planner' : 'applying the need'}: ${formatNumber(seconds)} CPU-seconds.`,
    );
  }
}
