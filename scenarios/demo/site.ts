import { builtFile } from '../../knowledge/model/built-file.js';
import { CORES_A_SERVER, CPU_MS_A_REQUEST, REQUESTS_A_SERVER, RESIDENT_MB } from './figures.js';

export interface DemoPorts {
  readonly shop: number;
  readonly control: number;
  readonly servers: Readonly<Record<string, number>>;
}

// A small young generation keeps a healthy server's memory flat from its first seconds.
const shopCommand = [process.execPath, '--max-semi-space-size=1', builtFile('scenarios/demo/shop.js')];

const cpuPercentARequest = Number((CPU_MS_A_REQUEST / 10 / CORES_A_SERVER).toFixed(2));

/** The demo's site, as the files that a user would write. */
export function demoSite(ports: DemoPorts): Record<string, string> {
  const addresses = Object.entries(ports.servers).map(([name, port]) => `  ${name}: { labels: { port: ${port} } }`);
  return {
    'site.yaml': `mode: live

services:
  shop:
    interval: 1s
    reserve: { servers: 1 }
    design:
      transactions_per_server: ${REQUESTS_A_SERVER}
      cpu: { idle: 1%, per_transaction: ${cpuPercentARequest}% }
      memory: { idle: ${RESIDENT_MB + 4} MB, per_transaction: 0.3 MB }
    balancers:
      - { driver: demo, url: "http://127.0.0.1:${ports.control}" }
    ready: { http: "http://127.0.0.1:{labels.port}/ready" }

servers:
  web[1-${addresses.length}]:
    service: shop
    memory: 1 GB
    boot: 2s
    watts: { off: 8, idle: 120, full: 310 }
    power:
      driver: process
      command: ${JSON.stringify(shopCommand)}
      env: { SERVER: "{server}", PORT: "{labels.port}" }
      dies_with_headroom: true
${addresses.join('\n')}
`,
    'operations.yaml': `operations:
  grow:
    event: { finding: shortage, service: shop }
    conditions:
      spare: { service: shop, power: off }
    actions:
      - turn-on: { from: spare, count: finding.servers }
        as: added
      - join: added

  restart-leaker:
    event: { finding: leak, service: shop }
    actions:
      - restart: { from: finding.affected, batch: 1 }

  shrink:
    event: { finding: surplus, service: shop }
    conditions:
      working: { service: shop, power: on }
    actions:
      - turn-off: { from: working, count: finding.servers }
`,
  };
}
