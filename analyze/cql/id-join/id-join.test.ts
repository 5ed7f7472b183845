import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Engine, SharedJoins } from '../index.js';
import { faultOf, watch } from '../tests/run.fixture.js';
import { MemoryRegistry } from './registry.js';

const STREAMS = `REGISTER STREAM starts (t TIMESTAMP, txn VARCHAR, server VARCHAR);
  REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR, cost DOUBLE);`;
const both = (call) => `REGISTER QUERY joined SELECT * FROM JOIN_ONCE(${call});
  REGISTER QUERY lonely SELECT * FROM UNMATCHED(${call});`;
const CALL = 'starts, ends, id => txn, within => 100 MS, remember => 1 SECOND';

function running(text = STREAMS + both(CALL), options = {}) {
  const engine = new Engine({ start: 0, ...options });
  engine.register(text);
  return {
    engine,
    joined: watch(engine, 'joined'),
    lonely: watch(engine, 'lonely'),
    start: (t, txn, server = 'web') => engine.push('starts', [{ t, txn, server }]),
    end: (t, txn, cost = 1) => engine.push('ends', [{ t, txn, cost }]),
  };
}

test('joins in either order, up to and including the end of the wait', () => {
  const { engine, joined, lonely, start, end } = running();
  start(10, 'a');
  end(110, 'a');
  end(20, 'b', 2);
  start(30, 'b');
  start(40, 'c');
  end(141, 'c');
  engine.advance(1000);
  expect(engine.explain('lonely').columns.map(({ name }) => name)).toEqual([
    't',
    'txn',
    'server',
    't_2',
    'cost',
    'unmatched',
  ]);
  expect(joined).toEqual(['30 + 30 b web 20 2', '110 + 10 a web 110 1']);
  expect(lonely).toEqual(['140 + 40 c web null null no second', '241 + null c null 141 1 no first']);
});

test('joins late rows, which other queries do not see, and gives nothing for repeats', () => {
  const { engine, joined, lonely, start, end } = running(
    `${STREAMS + both(CALL)} REGISTER QUERY plain SELECT txn FROM ends`,
  );
  const plain = watch(engine, 'plain');
  start(10, 'a');
  engine.advance(50);
  end(20, 'a');
  start(10, 'a');
  end(20, 'a');
  start(5, 'b');
  start(5, 'b');
  engine.advance(900);
  start(10, 'a');
  end(20, 'a');
  start(5, 'b');
  engine.advance(5000);
  expect([joined, lonely, plain]).toEqual([['51 + 10 a web 20 1'], ['151 + 5 b web null null no second'], []]);
});

test('joins rows that were given up, when they are sent again', () => {
  const { engine, joined, start, end } = running();
  start(10, 'a');
  end(300, 'a');
  engine.advance(500);
  start(10, 'a');
  end(300, 'a');
  engine.advance(501);
  expect(joined).toEqual(['501 + 10 a web 300 1']);
});

test('refuses a row that has no id or is older than its memory, and lets an id be used again after that', () => {
  const { engine, joined, lonely, start, end } = running();
  start(10, 'a');
  end(10, 'a');
  end(20, null);
  engine.advance(1009);
  start(10, 'a');
  engine.advance(1010);
  end(10, 'a');
  start(1200, 'a');
  end(1200, 'a');
  engine.advance(2000);
  expect(joined).toEqual(['10 + 10 a web 10 1', '1200 + 1200 a web 1200 1']);
  expect(lonely).toEqual(['20 + null null null 20 1 no id', '1011 + null a null 10 1 too old']);
});

test('gets late rows through subqueries and other queries, and keeps the ids of each `per` apart', () => {
  const { engine, joined } = running(`REGISTER STREAM events (t TIMESTAMP, server VARCHAR, n INT, kind VARCHAR);
    REGISTER QUERY begun SELECT t, server, n FROM events WHERE kind = 'begin';
    ${both(`begun, (SELECT t, server, n AS ref FROM events WHERE kind = 'end'), id => n, second_id => ref, per => server, within => 1 SECOND`)}`);
  engine.advance(100);
  engine.push('events', [
    { t: 1, server: 'a', n: 7, kind: 'begin' },
    { t: 2, server: 'b', n: 7, kind: 'end' },
    { t: 3, server: 'a', n: 7, kind: 'end' },
  ]);
  engine.advance(200);
  expect(joined).toEqual(['101 + 1 a 7 3 7']);
});

test('forgets old ids', () => {
  const { engine, joined, start, end } = running();
  for (let t = 0; t < 50_000; t += 10) {
    start(t, `${t}`);
    end(t, `${t}`);
  }
  engine.advance(60_000);
  expect(joined).toHaveLength(5000);
  expect(engine.stats().queries[0].bytes).toBeLessThan(200_000);
});

test.each([
  ['starts, ends, id => txn', /needs "within"/],
  ['starts, ends, id => server, within => 1 HOUR', /no column "server"/],
  ['starts, ends, id => txn, within => 1 HOUR, remember => 1 MINUTE', /shorter than within/],
  ['starts, (SELECT txn FROM ends), id => txn, within => 1 HOUR', /second stream has no time/],
])('refuses JOIN_ONCE(%s)', (call, message) => {
  expect(faultOf(() => running(STREAMS + both(call))).message).toMatch(message);
});

function sharing(memory = new MemoryRegistry()) {
  const joins = new SharedJoins();
  const batches = [];
  const registry = {
    claim: async (claims) => (batches.push(claims.length), claims.map((claim) => memory.claim(claim))),
  };
  return { joins, batches, options: { streamFunctions: joins.functions }, settle: () => joins.settle(registry) };
}

describe('with a shared registry', () => {
  test('claims in one batch, and emits after the answer', async () => {
    const { options, batches, settle } = sharing();
    const { engine, joined, start, end } = running(undefined, options);
    start(1, 'a');
    start(1, 'b');
    end(2, 'a');
    end(3, 'b');
    engine.advance(10);
    expect(joined).toEqual([]);
    await settle();
    engine.advance(20);
    expect([joined, batches]).toEqual([['11 + 1 a web 2 1', '11 + 1 b web 3 1'], [4]]);
  });

  test('an edited join takes over the waiting rows, which wait afresh after an outage', async () => {
    const { joins, options, settle } = sharing();
    const before = running(undefined, options);
    before.start(1, 'a');
    before.engine.advance(10);
    await settle();
    const edited = STREAMS.replace('txn VARCHAR, server', 'zone INT, txn VARCHAR, server');
    const { engine, joined, end } = running(edited + both(CALL), { ...options, start: 11 });
    joins.resumed = 500;
    end(600, 'a');
    engine.advance(600);
    await settle();
    engine.advance(601);
    expect(joined).toEqual(['601 + 1 null a web 600 1']);
  });
});

const arrivals = fc.array(
  fc.record({ side: fc.nat(1), txn: fc.nat(8), lateMs: fc.nat(30), pauseMs: fc.nat(3), restarts: fc.boolean() }),
  { maxLength: 30, size: 'max' },
);

test.each(['memory', 'shared'])('each id has one outcome, whatever the order, repeats and restarts (%s)', (kind) =>
  fc.assert(
    fc.property(arrivals, async (rows) => {
      const { options, settle } = kind === 'shared' ? sharing() : { settle() {} };
      const runs = [running(undefined, options)];
      let now = 100;
      function pass(ms) {
        runs[0].engine.advance((now += ms));
        return settle();
      }
      await pass(0);
      for (const [index, { side, txn, lateMs, pauseMs, restarts }] of rows.entries()) {
        runs[0][side ? 'end' : 'start'](now + 2 - lateMs, `${txn}`);
        await pass(pauseMs);
        if (!restarts || index % 8 > 0) continue;
        runs.unshift(running(undefined, options));
        runs[0].engine.restore(runs[1].engine.checkpoint());
      }
      await pass(200);
      await pass(1);
      const sidesOf = (txn) => new Set(rows.filter((row) => row.txn === txn).map(({ side }) => side)).size;
      const ids = [...new Set(rows.map(({ txn }) => txn))].sort();
      const idsIn = (query) => runs.flatMap((run) => run[query].map((line) => Number(line.split(' ')[3]))).sort();
      expect([idsIn('joined'), idsIn('lonely')]).toEqual(
        [2, 1].map((count) => ids.filter((txn) => sidesOf(txn) === count)),
      );
    }),
    { numRuns: 25 },
  ),
);
