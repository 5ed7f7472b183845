// How long planning, and the check before a step, take for one large service.
import { parseArgs } from 'node:util';
import { printRows } from '../../app/cli/output.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { noControls, type ServerChange } from '../../knowledge/model/controls.js';
import type { FindingKind } from '../../knowledge/model/finding.js';
import type { Trigger } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { siteSource } from '../../knowledge/site/source.js';
import { guardStep } from '../../plan/guards/step-guard.js';
import { planOperation } from '../../plan/planner/planner.js';
import { parseWholeSite } from '../../workflows/loop/site.js';

const { values } = parseArgs({ options: { servers: { type: 'string', default: '10000' } } });
const RACK_SIZE = 40;
const RUNS = 9;
const racks = Math.ceil(Number(values.servers) / RACK_SIZE);
const size = racks * RACK_SIZE;
const now = Date.UTC(2027, 0, 18, 12);

const rackLine = (_: unknown, rack: number): string =>
  `  r${rack}-[1-${RACK_SIZE}]: { service: shop, labels: { rack: r${rack} }, watts: { idle: ${100 + (rack % 7) * 10}, full: 350 }, transactions: ${rack % 3 ? 100 : 150} }`;
const text = `
services:
  shop: { reserve: { lose: rack }, design: { transactions_per_server: 100 }, restart: { ssh: [restart] } }
servers:
${Array.from({ length: racks }, rackLine).join('\n')}
operations:
  grow:
    event: { finding: shortage }
    conditions: { spare: { service: shop, power: off } }
    actions: [{ turn-on: { from: spare, count: finding.servers }, as: added }, { join: added }]
  shrink: { event: { finding: surplus }, actions: [{ turn-off: { service: shop, count: finding.servers } }] }
  night: { event: { every: day, at: "12:00" }, actions: [{ turn-off: { service: shop } }] }
  restart: { event: manual, actions: [{ restart: { service: shop, batch: 20 } }] }
`;
const site = parseWholeSite(siteSource('.', { 'site.yaml': text }));
const states = Array.from(site.servers.keys(), (name, index): ServerState => {
  const isOn = index % 5 > 0;
  const since = now - HOUR_MS - ((index * 7919) % 80_000) * 1000;
  return {
    name,
    service: 'shop',
    power: isOn ? 'on' : 'off',
    traffic: isOn ? 'joined' : 'drained',
    ready: isOn,
    maintenance: false,
    since,
  };
});
const changes = states
  .map(({ name, power, since }): ServerChange => ({
    time: since,
    server: name,
    service: 'shop',
    action: power === 'on' ? 'turn-on' : 'turn-off',
    plan: 'earlier',
  }))
  .sort((a, b) => a.time - b.time);
const need = {
  service: 'shop',
  time: now,
  fresh: true,
  load: size * 35,
  peak: size * 40,
  capacityPerServer: 100,
  needed: size * 0.4,
  wanted: null,
  reasons: [],
};
const situation = {
  site,
  now,
  fleet: new Fleet(site, states),
  needs: new Map([['shop', need]]),
  controls: noControls,
  activity: { plans: [], changes },
  simulated: true,
};

const found = (kind: FindingKind, servers: number): Trigger => ({
  kind: 'finding',
  finding: { id: kind, time: now, state: 'open', kind, service: 'shop', servers, summary: kind, evidence: {} },
});

/** In CPU milliseconds: the first call, before anything is compiled, and the median of later ones. */
function timed(work: () => unknown): { first: number; median: number } {
  const [first, ...later] = Array.from({ length: RUNS + 1 }, () => {
    const [wall, cpu] = [performance.now(), process.cpuUsage()];
    work();
    const { user, system } = process.cpuUsage(cpu);
    // The compiler's threads add to CPU time, and other programs to wall time.
    return Number(Math.min((user + system) / 1000, performance.now() - wall).toFixed(1));
  });
  return { first: first!, median: later.sort((a, b) => a - b)[RUNS >> 1]! };
}

const cases: [string, Trigger][] = [
  ['grow', found('shortage', size / 10)],
  ['shrink', found('surplus', size / 10)],
  ['night', { kind: 'timer', due: now }],
  ['restart', { kind: 'manual', request: 'bench', by: 'bench', parameters: {} }],
];
const rows = cases.map(([operation, trigger]) => {
  const planning = timed(() => planOperation(situation, operation, trigger));
  const decision = planOperation(situation, operation, trigger);
  if (decision.kind !== 'plan' || decision.state === 'blocked')
    throw new Error(`${operation} gave no plan that could run.`);
  const { plan } = decision;
  const guarding = timed(() => guardStep(situation, plan, plan.steps[0]!));
  return {
    operation,
    servers: size,
    changed: plan.impact[0]!.writes.length,
    steps: plan.steps.length,
    first_ms: planning.first,
    plan_ms: planning.median,
    step_guard_ms: guarding.median,
  };
});
printRows(rows, 'table');
