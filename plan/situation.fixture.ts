import { Fleet } from '../knowledge/cms/fleet.js';
import { serversWanted } from '../knowledge/cms/reserve.js';
import { noControls } from '../knowledge/model/controls.js';
import { expandRange } from '../knowledge/site/ranges.js';
import { siteSource } from '../knowledge/site/source.js';
import { parseWholeSite } from '../workflows/loop/site.js';
import { planOperation } from './planner/planner.js';

export const NOW = Date.parse('2027-01-18T12:00:00Z');
export const MINUTE = 60_000;

export const siteOf = (files) =>
  parseWholeSite(siteSource(process.cwd(), typeof files === 'string' ? { 'site.yaml': files } : files));

const states = {
  off: { power: 'off', traffic: 'drained', ready: false },
  starting: { power: 'starting', traffic: 'drained', ready: false },
  draining: { traffic: 'draining' },
  drained: { traffic: 'drained' },
  unknown: { power: 'unknown', ready: false },
  maintenance: { maintenance: true },
};

/**
 * Every server serves, unless a key of `states` above names it: `{ off: 'web[3-6]' }`. `needed` is the need of shop,
 * or needs by service; `members` gives each pool's size.
 */
export function situationOf(
  source,
  { needed, need = {}, members = {}, controls, plans = [], changes = [], ...rest } = {},
) {
  const site = source.services ? source : siteOf(source);
  const poolMembers = Object.entries(members).flatMap(([service, size]) =>
    expandRange(`${service}-[1-${size}]`).map((name) => ({ name, service, member: { id: name } })),
  );
  const overrides = new Map(
    Object.keys(states).flatMap((key) =>
      [rest[key] ?? []]
        .flat()
        .flatMap(expandRange)
        .map((name) => [name, states[key]]),
    ),
  );
  const fleet = new Fleet(
    site,
    [...site.servers.values(), ...poolMembers].map(({ name, service, member }) => ({
      ...{ name, service, member, power: 'on', traffic: 'joined', ready: true, maintenance: false, since: 0 },
      ...overrides.get(name),
    })),
  );
  const now = rest.now ?? NOW;
  const needs = Object.entries(typeof needed === 'number' ? { shop: needed } : (needed ?? {})).map(
    ([service, count]) => {
      const wanted = serversWanted(site.services.get(service), fleet.serversOf(service), count);
      const figures = { load: count * 90, peak: count * 100, capacityPerServer: 100, needed: count, wanted };
      return [service, { service, time: now, fresh: true, ...figures, reasons: [], ...need }];
    },
  );
  return {
    simulated: true,
    ...rest,
    site,
    fleet,
    now,
    needs: new Map(needs),
    controls: { ...noControls, ...controls },
    activity: { plans, changes },
  };
}

export const finding = (kind, servers, more = {}) => ({
  kind: 'finding',
  finding: {
    id: 'f1',
    time: NOW,
    state: 'open',
    kind,
    service: 'shop',
    servers,
    summary: `A ${kind}.`,
    evidence: {},
    ...more,
  },
});
export const timer = (due = NOW) => ({ kind: 'timer', due });
export const byHand = (parameters = {}) => ({ kind: 'manual', request: 'r1', by: 'sre', parameters });

/** The plan, with its `state`, and `outline`: its steps in short. Throws if the planner does nothing. */
export function plan(situation, operation, trigger = byHand(), attempt = 1) {
  const decision = planOperation(situation, operation, trigger, attempt);
  if (decision.kind === 'nothing') throw new Error(`Nothing was planned: ${decision.reasons.join(' ')}`);
  const outline = decision.plan.steps.map(({ action, servers }) => [action, ...servers.toSorted()].join(' '));
  return { ...decision.plan, state: decision.state, outline };
}

export const running = (made, startedAt = NOW - 1000) => ({
  ...made,
  state: 'running',
  notBefore: startedAt,
  startedAt,
});

/** Six servers of one service, with the usual operations and `act`, which runs the given actions by hand. */
export function shop({
  service = '',
  servers = '',
  act = '[{ wait: 1s }]',
  site = '',
  operations = '',
  reserve = '{ servers: 0 }',
} = {}) {
  return `mode: live
${site}
services:
  shop: { reserve: ${reserve}, design: { transactions_per_server: 100 }, ${service} }
servers:
  web[1-6]: { service: shop, watts: { off: 10, idle: 100, full: 300 } }
  ${servers}
operations:
  act: { event: manual, actions: ${act} }
  grow:
    event: { finding: shortage, service: shop }
    approval: auto
    conditions: { spare: { service: shop, power: off } }
    actions: [{ turn-on: { from: spare, count: finding.servers }, as: added }, { join: added }]
  shrink:
    event: { finding: surplus, service: shop }
    actions: [{ turn-off: { service: shop, count: finding.servers } }]
  ${operations}
`;
}

export const BALANCED = 'balancers: [{ driver: haproxy, address: "127.0.0.1:9999", backend: shop }]';
