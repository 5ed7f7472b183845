import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import { siteSource } from '../../knowledge/site/source.js';
import { LocalLoop } from './local-loop.js';
import { parseWholeSite } from './site.js';

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const START = Date.parse('2027-01-11T08:00:00Z');
export const person = (name, ...roles) => ({ name, roles });
export const [approver, secondApprover, operator] = [
  person('first', 'approver'),
  person('second', 'approver'),
  person('duty', 'operator'),
];

export const wholeSite = (text) => parseWholeSite(siteSource(process.cwd(), { 'site.yaml': text }));

export const grow = (approval = 'auto') => `
  grow:
    event: { finding: shortage, service: shop }
    approval: ${approval}
    conditions: { spare: { service: shop, power: off } }
    actions:
      - turn-on: { from: spare, count: finding.servers }
        as: added
      - join: added`;

export const shrink = (approval = 'auto') => `
  shrink:
    event: { finding: surplus, service: shop }
    permanent: true
    approval: ${approval}
    conditions: { working: { service: shop, power: on } }
    actions:
      - turn-off: { from: working, count: finding.servers }`;

export const byHand = (name, ...actions) => `
  ${name}:
    event: manual
    approval: auto
    actions: [${actions.map((action) => `{ ${action} }`).join(', ')}]`;

/** Eight servers behind two balancers. `service` and `top` add keys. */
export const shopSite = (operations, { service = '', top = '', mode = 'live', servers = 'web[1-8]' } = {}) => `
mode: ${mode}
${top}
services:
  shop:
    min_servers: 2
    reserve: { servers: 0 }
    design: { transactions_per_server: 100 }
    balancers:
      - { driver: haproxy, address: "127.0.0.1:1", backend: shop }
      - { driver: haproxy, address: "127.0.0.1:2", backend: shop }
    ${service}
servers:
  ${servers}:
    service: shop
    boot: 5m
    power: { driver: command, status: [status], turn_on: [start], turn_off: [stop] }
operations:${operations}`;

export const poolSite = (operations, pool = '') => `
mode: live
services:
  shop:
    min_servers: 2
    reserve: { servers: 0 }
    design: { transactions_per_server: 100 }
    pool: { driver: kubernetes, deployment: shop, server: { boot: 40s, memory: 4 GiB }, ${pool} }
operations:${operations}`;

/** A loop on simulated drivers, with the first `on` servers serving. `need` plays the analysis for sizing findings. */
export async function startLoop(text, { on = 4, observeEveryMs = undefined, ...worldOptions } = {}) {
  const site = wholeSite(text);
  const isOn = (name) => Number(name.replace(/\D/g, '') || 1) <= on;
  const drivers = (now) => new SimulatedDrivers(site, { now, isOn, poolSize: () => on, ...worldOptions });
  const loop = new LocalLoop({ site, start: START, simulated: false, observeEveryMs, drivers });
  const { world } = loop.drivers;
  let [needed, sizing, made] = [undefined, undefined, 0];

  function raise(fields) {
    const finding = {
      id: `f${++made}`,
      time: loop.now,
      state: 'open',
      service: 'shop',
      summary: fields.kind,
      evidence: {},
      ...fields,
    };
    loop.onFinding({ change: 'opened', finding });
    return finding;
  }
  const close = (finding) =>
    loop.onFinding({ change: 'closed', finding: { ...finding, state: 'closed', time: loop.now } });

  function analyse() {
    if (needed === undefined) return;
    const load = needed * 100;
    loop.onNeed({
      service: 'shop',
      time: loop.now,
      fresh: true,
      load,
      peak: load,
      capacityPerServer: 100,
      needed,
      wanted: needed,
      reasons: [],
    });
    const present = [...loop.serverStates().values()].filter(
      ({ power, traffic, ready }) => power === 'starting' || (power === 'on' && (traffic === 'joined' || !ready)),
    );
    const gap = needed - present.length;
    const kind = gap > 0 ? 'shortage' : gap < 0 ? 'surplus' : undefined;
    if (sizing && sizing.kind !== kind) sizing = void close(sizing);
    if (kind && !sizing) sizing = raise({ kind, servers: Math.abs(gap) });
    else if (kind && sizing.servers !== Math.abs(gap)) {
      loop.onFinding({ change: 'updated', finding: (sizing = { ...sizing, servers: Math.abs(gap), time: loop.now }) });
    }
  }

  async function pass(ms) {
    for (const end = loop.now + ms; loop.now < end;) {
      analyse();
      await loop.advanceTo(Math.min(end, loop.now + 10 * SECOND));
    }
  }

  await loop.advanceTo(START);
  const last = () => loop.plans().at(-1);
  return {
    loop,
    world,
    commands: loop.commands,
    raise,
    close,
    pass,
    last,
    async need(servers, ms = SECOND) {
      needed = servers;
      await pass(ms);
    },
    async run(operation, ms, parameters = {}) {
      analyse();
      const record = await loop.commands.run(operation, operator, `request ${++made}`, parameters);
      await pass(ms);
      return record;
    },
    approve: (actor = approver, { plan } = last()) => loop.commands.approve(plan.id, actor, plan.digest),
    states: () => loop.plans().map(({ status }) => status.state),
    serving: () => [...world.servers].flatMap(([name, server]) => (server.isServing ? name : [])),
    /** The changes that took effect, such as `turn-on web5`; those at a second balancer are left out. */
    effects: (...actions) =>
      world.effects
        .filter(
          ({ action, balancer }) => !balancer && (actions.length > 0 ? actions.includes(action) : action !== 'notify'),
        )
        .map(({ action, subject }) => `${action} ${subject}`),
    audit: (subject) => loop.store.auditTrail.filter((entry) => entry.subject === subject).map(({ action }) => action),
    notices: () => world.notices.map(({ severity, title }) => `${severity}: ${title}`),
  };
}
