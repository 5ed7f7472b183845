import { siteSource } from '../../knowledge/site/source.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Random } from './random.js';

export const RACKS = ['a', 'b', 'c'] as const;

/** A service of listed servers behind balancers, and a pool, with operations that compete for both. */
export function randomSite(random: Random): WholeSite {
  const size = random.between(6, 15);
  const clock = (): string => `${random.between(0, 23)}:${random.between(10, 59)}`;
  const approval = (): string =>
    random.pick(['auto', 'auto', 'required', '{ auto_up_to: 2, expires: 30m }', '{ count: 2, ask: 20m }']);
  const limits = (): string =>
    `{ at_once: ${random.between(1, 4)}, per_hour: ${random.between(3, 12)}, power_cycles: ${random.between(2, 6)}, cooldown: ${random.between(0, 20)}m, drain_timeout: 5m }`;
  const balancer = (port: number): string => `{ driver: haproxy, address: "127.0.0.1:${port}", backend: shop }`;
  const servers = Array.from({ length: size }, (_, index) => {
    const extras = `${random.chance(0.1) && index < 3 ? ', protected: true' : ''}${random.chance(0.2) ? ', transactions: 200' : ''}`;
    return `  web${index + 1}: { service: shop, boot: ${random.between(1, 3)}m, labels: { rack: ${RACKS[index % 3]} }${extras} }`;
  });
  const [nightHour, windowHour] = [random.between(0, 11), random.between(0, 20)];
  const text = `
mode: live
freeze_windows:
  busy: { every: day, from: "${windowHour}:00", to: "${windowHour + 2}:00" }
services:
  shop:
    interval: 5m
    min_servers: ${random.between(1, 3)}
    max_servers: ${random.between(size - 2, size)}
    reserve: ${random.pick(['{ servers: 0 }', '{ servers: 1 }', '{ servers: 2 }', '{ share: 25% }', '{ lose: rack }'])}
    design: { transactions_per_server: 100 }
    limits: ${limits()}
    balancers: [${[1, 2].slice(0, random.between(1, 2)).map(balancer).join(', ')}]
    ${random.chance(0.5) ? 'restart: { ssh: [restart-shop] }' : ''}
    ${random.chance(0.3) ? 'before_off: { ssh: [may-stop] }' : ''}
  jobs:
    interval: 5m
    min_servers: ${random.between(1, 2)}
    max_servers: 8
    design: { transactions_per_server: 100 }
    limits: ${limits()}
    pool: { driver: command, list: [list], create: [create], delete: [delete], server: { boot: 1m } }
servers:
${servers.join('\n')}
operations:
  grow:
    event: { finding: shortage, service: shop }
    approval: { auto_up_to: ${random.between(1, 6)} }
    actions:
      - { turn-on: { service: shop, power: off, count: finding.servers }, as: added }
      - join: added
  shrink:
    event: { finding: surplus, service: shop }
    approval: ${approval()}
    actions:
      - turn-off: { service: shop, count: finding.servers }
  shrink-too:
    event: { finding: surplus, service: shop }
    approval: ${approval()}
    actions:
      - { drain: { service: shop, serving: true, count: finding.servers + 2 }, as: removed }
      - wait: 7m
      - turn-off: removed
  night:
    pattern: periodic-compulsory
    event: { every: day, at: "${nightHour}:00" }
    approval: ${approval()}
    actions:
      - turn-off: { service: shop }
  morning:
    event: { every: day, at: "${nightHour + random.between(1, 12)}:05" }
    approval: auto
    actions:
      - { turn-on: { service: shop }, as: woken }
      - join: woken
  restart:
    event: { every: day, at: "${clock()}" }
    approval: ${approval()}
    actions:
      - restart: { service: shop, batch: ${random.between(1, 5)} }
  patch:
    event: manual
    approval: ${approval()}
    actions:
      - rolling: { service: shop, serving: true, batch: 50% }
        as: batch
        actions:
          - drain: batch
          - run: { on: batch, ssh: [patch], repeatable: true }
          - join: batch
  empty-rack:
    event: manual
    approval: auto
    parameters: { rack: { choices: [${RACKS.join(', ')}] } }
    actions:
      - turn-off: { labels: { rack: parameters.rack } }
  more-jobs:
    event: { finding: shortage, service: jobs }
    approval: auto
    actions:
      - provision: { service: jobs, count: finding.servers }
  fewer-jobs:
    event: { finding: surplus, service: jobs }
    approval: ${approval()}
    actions:
      - deprovision: { service: jobs, count: finding.servers + 1 }
`;
  return parseWholeSite(siteSource('.', { 'site.yaml': text }));
}
