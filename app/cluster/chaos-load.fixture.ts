import { readFileSync } from 'node:fs';
import path from 'node:path';
import { scratchFolder } from '../../testing/files.js';
import { deliver } from './cluster.fixture.js';

export const services = ['auth', 'cart', 'db', 'mail', 'search', 'shop'];
export const PAIRS_A_ROUND = 40;
const ROUNDS_OF_DELAY = 4;
const SLACK_MS = 8000;

const each = (entriesOf) => Object.fromEntries(services.flatMap(entriesOf));

/** Each service has two working servers and a spare, which a message wakes. `journal` lists what was switched. */
export function newSite() {
  const machines = scratchFolder({
    journal: '',
    'power.sh': `#!/bin/sh
journal="$(dirname "$0")/journal"
if [ "$1" != status ]; then echo "$1 $2" >> "$journal"; elif grep -q "turn_on $2" "$journal"; then echo on; else echo off; fi`,
  });
  const commands = ['status', 'turn_on', 'turn_off'].map((verb) => [verb, [`${machines}/power.sh`, verb, '{server}']]);
  const power = { driver: 'command', ...Object.fromEntries(commands) };
  const common = { interval: '1s', slack: `${SLACK_MS}ms`, design: { transactions_per_server: 100 } };
  const files = {
    'site.yaml': JSON.stringify({
      mode: 'live',
      services: { ...each((name) => [[name, common]]), shop: { ...common, depends_on: 'db' } },
      servers: each((service) => [
        [`${service}[1-2]`, { service }],
        [`${service}-spare`, { service, boot: '1s', power }],
      ]),
      rules: {
        failed: { match: { id: 'FAILED' }, within: '2s' },
        ...each((name) => [[`wake-${name}`, { match: { id: `WAKE-${name}` }, within: '1h' }]]),
      },
      operations: each((name) => [
        [
          `wake-${name}`,
          { event: { rule: `wake-${name}` }, approval: 'auto', actions: [{ 'turn-on': `${name}-spare` }] },
        ],
      ]),
    }),
    'own.cql': `REGISTER QUERY failing SELECT source FROM messages [RANGE 3 SECONDS] WHERE id = 'FAILED';
      REGISTER STREAM starts (t TIMESTAMP, txn VARCHAR, server VARCHAR);
      REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR, cost INT);
      REGISTER QUERY joined SELECT * FROM JOIN_ONCE(starts, ends, id => txn, per => txn, within => 1 HOUR);
      REGISTER QUERY orphans SELECT * FROM UNMATCHED(starts, ends, id => txn, per => txn, within => 1 SECOND)
        WHERE txn LIKE 'orphan%';
      PUBLISH joined; PUBLISH orphans;`,
  };
  const journal = () => readFileSync(path.join(machines, 'journal'), 'utf8').split('\n').filter(Boolean).sort();
  return { files, journal };
}

/** Sends the same rows, a round each second, to each of the `receivers`: lists of nodes that share a log. */
export class Load {
  rounds = 0;
  samples = 0;
  /** The sources whose message was acknowledged within the slack. Whether any other is analysed is a matter of luck. */
  timely = new Set();
  #deliveries = [];
  /** What each round to come will send to the join. */
  #ahead = [];
  #timer = setInterval(() => this.#sendRound(), 1000);

  constructor(private readonly receivers) {}

  /** Resolves to whether the rows were surely in time to be analysed. */
  send(stream, rows, time = Date.now()) {
    const key = `batch ${this.#deliveries.length}`;
    const delivery = Promise.all(this.receivers.map((nodes) => deliver(nodes, stream, rows, key)));
    this.#deliveries.push(delivery);
    return delivery.then(() => Date.now() < time + SLACK_MS);
  }

  /** Resolves once a message that wakes the service's spare is in time. */
  async wake(service) {
    for (;;) {
      const time = Date.now();
      if (await this.send('messages', [{ time, source: `${service}1`, id: `WAKE-${service}` }], time)) return;
    }
  }

  async stop() {
    clearInterval(this.#timer);
    while (this.#ahead.length > 0) this.#sendDue();
    await Promise.all(this.#deliveries);
  }

  abandon() {
    clearInterval(this.#timer);
  }

  /** `search` is overloaded throughout, and each round's message brings a finding of a rule and one of a query. */
  #sendRound() {
    const [round, time] = [this.rounds++, Date.now()];
    const samples = services.flatMap((service) =>
      [1, 2].map((number) => ({ time, server: `${service}${number}`, transactions: service === 'search' ? 190 : 20 })),
    );
    this.samples += samples.length;
    void this.send('samples', samples);
    const source = `job${round}`;
    void this.send('messages', [{ time, source, id: 'FAILED' }], time).then((is) => is && this.timely.add(source));
    this.#schedulePairs(round, time);
    this.#sendDue();
  }

  /** Either row may come first, half are later than the slack, and a third of the pairs come twice. */
  #schedulePairs(round, time) {
    const schedule = (stream, row, delay) =>
      (this.#ahead[delay % ROUNDS_OF_DELAY] ??= { starts: [], ends: [] })[stream].push(row);
    for (let cost = 0; cost < PAIRS_A_ROUND; cost++) {
      const [txn, t] = [`txn ${round} ${cost}`, cost < PAIRS_A_ROUND / 2 ? time : time - 2 * SLACK_MS];
      for (const copy of cost % 3 === 0 ? [0, 1] : [0]) {
        schedule('starts', { t, txn, server: `web${cost}` }, cost + copy * 3);
        schedule('ends', { t: t + 1, txn, cost }, (cost >> 2) + copy * 2);
      }
    }
    for (const delay of [0, ROUNDS_OF_DELAY - 1]) schedule('starts', { t: time, txn: `orphan ${round}` }, delay);
  }

  #sendDue() {
    for (const [stream, rows] of Object.entries(this.#ahead.shift() ?? {}))
      if (rows.length > 0) void this.send(stream, rows);
  }
}
