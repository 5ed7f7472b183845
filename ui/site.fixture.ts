export const hostile = '<img src=x onerror="throw 1">{{ 1 + 1 }}';

/** `shop` is short of servers, `search` is healthy and in shadow mode, and `files` has no metrics. */
export const site = {
  'site.yaml': `mode: live
services:
  shop:
    interval: 1s
    slack: 3s
    min_servers: 2
    reserve: { servers: 0 }
    depends_on: search
    design: { transactions_per_server: 100, cpu: { idle: 2%, per_transaction: 0.8% } }
  search:
    mode: shadow
    interval: 1s
    slack: 3s
    min_servers: 2
    design: { transactions_per_server: 100, cpu: { idle: 2%, per_transaction: 0.5% } }
  files: { metrics: none, interval: 1s }
servers:
  web[1-4]:
    service: shop
    boot: 1s
    watts: { off: 8, idle: 120, full: 310 }
    power: &power
      driver: command
      status: [./power.sh, status, "{server}"]
      turn_on: [./power.sh, on, "{server}"]
      turn_off: [./power.sh, off, "{server}"]
  search[1-2]: { service: search, labels: { note: ${JSON.stringify(hostile)} } }
  files[1-3]: { service: files, power: *power }
rules:
  disk-errors: { match: { id: disk } }
`,
  'operations.yaml': `operations:
  # Agreed with the shop team.
  grow:
    event: { finding: shortage, service: shop }
    actions:
      - turn-on: { service: shop, power: off, count: finding.servers }
  linger:
    event: manual
    approval: auto
    actions: [{ wait: 1h }]
  morning:
    event: { every: day, at: 06:00 }
    actions:
      - notify: { to: operators, text: Good morning. }
`,
  'power.sh': `#!/bin/sh
case $1 in
  status) if [ -f "$2.on" ]; then echo on; else echo off; fi ;;
  on) touch "$2.on" ;;
  off) rm -f "$2.on" ;;
esac
`,
  ...Object.fromEntries(['web1', 'web2', 'files1', 'files2', 'files3'].map((server) => [`${server}.on`, ''])),
};

/** Sends the same samples every second. */
export function feed(headroom) {
  const loads = { web1: [120, 98], web2: [120, 98], search1: [50, 27], search2: [50, 27] };
  let sending = headroom.send('deploys', [{ time: Date.now(), service: 'search', version: 'v7', note: 'a deploy' }]);
  const timer = setInterval(() => {
    const time = Date.now();
    sending = headroom.send(
      'samples',
      Object.entries(loads).map(([server, [transactions, cpu]]) => ({ time, server, transactions, cpu })),
    );
  }, 1000);
  return {
    async stop() {
      clearInterval(timer);
      await sending;
    },
  };
}
