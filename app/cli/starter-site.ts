export const SCHEMA_FILE = 'headroom.schema.json';
export const schemaLine = `# yaml-language-server: $schema=${SCHEMA_FILE}\n`;

const site = `# Every .yaml and .cql file in this folder is part of the site. "headroom check" finds faults in them.

# In shadow mode Headroom plans everything and changes nothing. Say "mode: live" here, or in one service, when its
# plans look right.
mode: shadow

calendars:
  office:
    timezone: UTC # like Europe/Berlin
    # holidays: DE-BY # a country, a region, or an .ics file in this folder

services:
  shop:
    min_servers: 2
    reserve: { servers: 1 } # kept beyond need; or { share: 20% }, or { lose: rack }
    # The capacity plan. What you leave out is learned from history.
    design:
      transactions_per_server: 200
      cpu: { idle: 2%, per_transaction: 0.4% }
      memory: { idle: 600 MB, per_transaction: 2.5 MB }
    # balancers:
    #   - { driver: haproxy, address: "lb1.example.com:9999", backend: shop }
    # ready: { http: "http://{address}:8080/ready" }
    # restart: { ssh: [sudo, systemctl, restart, shop] }

servers:
  web[1-6]:
    service: shop
    memory: 4 GB
    boot: 5m
    watts: { off: 8, idle: 120, full: 310 }
    # A server needs a power driver before a live plan can switch it.
    # power:
    #   driver: redfish
    #   url: "https://{server}-bmc.example.com"
    #   user: headroom
    #   password: { env: BMC_PASSWORD }
`;

const operations = `# An operation is an event, then actions. Its plans wait for approval unless it says "approval: auto".
operations:
  grow:
    event: { finding: shortage, service: shop }
    conditions:
      spare: { service: shop, power: off }
    judgment:
      - when: count(spare) > 0
        actions:
          - turn-on: { from: spare, count: finding.servers }
            as: added
          - join: added
      - actions:
          - notify: { to: operators, text: "{finding.service} needs more servers than it has." }

  shrink:
    event: { finding: surplus, service: shop }
    actions:
      # Each server is drained first, and guards keep what the load needs.
      - turn-off: { service: shop, count: finding.servers }

  restart-leakers:
    event: { finding: leak, service: shop }
    actions:
      - restart: { from: finding.affected, batch: 1 }

  tell-of-cost:
    event: { finding: cost-drift, service: shop }
    actions:
      - notify: { to: operators, text: "{finding.summary}" }
`;

/** For a site whose services are not known here. */
export const watchingOperations = `# An operation is an event, then actions. The console's editor has a starter for each pattern.
operations:
  tell:
    event: { finding: [shortage, cost-drift, leak, exhaustion] }
    actions:
      - notify: { to: operators, text: "{finding.summary}" }
`;

const tests = `# "headroom test" runs these on a virtual clock, with simulated servers.
tests:
  rising load adds servers, once approved:
    on: web[1-2]
    timeline:
      - at: 0m
        load: { shop: 100 }
      - at: 10m
        load: { shop: 450 }
      - at: 12m
        expect:
          findings: { kind: shortage, service: shop }
          plans: { operation: grow, state: awaiting-approval }
          serving: { shop: 2 }
      - at: 13m
        approve: grow
      - at: 20m
        expect:
          plans: { operation: grow, state: succeeded }
          serving: { shop: ">= 3" }
`;

export const starterFiles: Readonly<Record<string, string>> = {
  'site.yaml': schemaLine + site,
  'operations.yaml': schemaLine + operations,
  'site.test.yaml': tests,
};
