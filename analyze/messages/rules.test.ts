import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inputStreams } from '../../knowledge/model/streams.js';
import { siteFrom } from '../../testing/site.js';
import { Analyzer } from '../analyzer.js';
import { batchFromRows } from '../cql/index.js';
import { analyzePart } from '../site.js';

const START = Date.parse('2027-01-01T00:00:00Z');
const siteWith = (rules, rest = {}) => siteFrom(JSON.stringify({ rules, ...rest }), analyzePart);

/** Times are seconds. A message is `[time, id, rest]`, from the source `app` unless `rest` names another. */
function watch(rules, rest) {
  const findings = [];
  const outputs = {
    finding: ({ finding }) => finding.kind === 'message' && findings.push(finding),
    need() {},
    services() {},
  };
  let site = siteWith(rules, rest);
  let analyzer = new Analyzer(site, outputs);
  const self = {
    findings,
    send(messages, until) {
      const rows = messages.map(([time, id, more]) => ({ time: START + time * 1000, source: 'app', id, ...more }));
      analyzer.push('messages', batchFromRows(inputStreams.messages.columns, rows));
      analyzer.advance(START + until * 1000);
      return self;
    },
    change: (next) => (analyzer.setSite((site = siteWith(next, rest))), self),
    restart: () => (
      (analyzer = new Analyzer(site, outputs, { checkpoint: structuredClone(analyzer.checkpoint()) })),
      self
    ),
    events: () =>
      findings.map(
        ({ time, state, rule, source }) => `${Math.floor((time - START) / 1000)} ${state} ${rule} ${source}`,
      ),
  };
  return self;
}

const storm = [0, 1, 2, 3, 4, 5, 6, 7].map((time) => [time, 'A']);

describe.each([
  [
    'a count holds while the window does',
    { match: { id: ['A', 'B'] }, count: 2, within: '10s' },
    [
      [0, 'A'],
      [10, 'B'],
      [19, 'A'],
    ],
    '19 open, 20 closed',
  ],
  [
    'an id can be excepted from a source',
    { match: { source: 'app', except: 'A' }, within: '5s' },
    [
      [0, 'A'],
      [1, 'B'],
    ],
    '1 open, 6 closed',
  ],
  [
    'a level matches in either case',
    { match: { level: 'error' }, within: '5s' },
    [
      [0, 'A', { level: 'info' }],
      [1, 'A', { level: 'ERROR' }],
    ],
    '1 open, 6 closed',
  ],
  [
    'every given field must match',
    { match: { id: 'A', source: 'app', level: 'error' }, within: '5s' },
    [
      [0, 'A'],
      [1, 'A', { level: 'error', source: 'db' }],
      [2, 'A', { level: 'error' }],
    ],
    '2 open, 7 closed',
  ],
  [
    'text is plain text',
    { match: { text: "[a'b].*" }, within: '5s' },
    [
      [0, null, { text: 'ab' }],
      [1, null, { text: "x [a'b].* y" }],
    ],
    '1 open, 6 closed',
  ],
  [
    'a pattern is a regular expression',
    { match: { pattern: 'disk \\d+ full' }, within: '5s' },
    [
      [0, null, { text: 'disk x full' }],
      [1, null, { text: 'disk 12 full' }],
    ],
    '1 open, 6 closed',
  ],
  [
    'all holds while each id is in the window',
    { all: ['A', 'B'], within: '10s' },
    [
      [0, 'B'],
      [1, 'B'],
      [4, 'A'],
      [8, 'A'],
    ],
    '4 open, 11 closed',
  ],
  [
    'an expected id at the deadline is in time',
    { after: 'A', expect: 'B', within: '10s' },
    [
      [0, 'A'],
      [10, 'B'],
    ],
    '',
  ],
  [
    'the first unanswered id sets the deadline',
    { after: 'A', expect: 'B', within: '10s' },
    [
      [0, 'A'],
      [5, 'A'],
      [30, 'B'],
    ],
    '10 open, 30 closed',
  ],
  [
    'an answer with the same timestamp counts',
    { after: 'A', expect: 'B', within: '10s' },
    [
      [0, 'A'],
      [0, 'B'],
      [5, 'B'],
      [5, 'A'],
    ],
    '15 open',
  ],
  [
    'a heartbeat expects itself',
    { after: 'A', expect: 'A', within: '10s' },
    [
      [0, 'A'],
      [9, 'A'],
      [25, 'A'],
    ],
    '19 open, 25 closed, 35 open',
  ],
  [
    'a sequence may repeat',
    { sequence: ['A', 'B', 'C'], within: '10s' },
    [
      [0, 'A'],
      [1, 'B'],
      [1, 'C'],
      [2, 'A'],
      [3, 'B'],
      [4, 'C'],
    ],
    '',
  ],
  [
    'a skipped step is out of order',
    { sequence: ['A', 'B', 'C'], within: '10s' },
    [
      [0, 'A'],
      [2, 'C'],
    ],
    '2 open, 12 closed',
  ],
  [
    'a step whose predecessor has left the window is out of order',
    { sequence: ['A', 'B'], within: '10s' },
    [
      [0, 'A'],
      [10, 'B'],
    ],
    '10 open, 20 closed',
  ],
  [
    'an unlisted id holds for a quiet five minutes',
    { except: ['A'] },
    [
      [0, 'A'],
      [1, null],
      [2, 'X'],
      [50, 'Y'],
    ],
    '2 open, 350 closed',
  ],
  ['a storm must last', { storm: { count: 3, within: '4s', for: '5s' } }, storm, '7 open, 9 closed'],
  ['a short storm is none', { storm: { count: 3, within: '4s', for: '8s' } }, storm, ''],
  [
    'a storm is of one id',
    { storm: { count: 3, within: '4s' } },
    [
      [0, 'A'],
      [1, 'B'],
      [2, 'A'],
      [3, 'A'],
    ],
    '3 open, 4 closed',
  ],
])('%s', (_, rule, messages, expected) => {
  const summary = (run) => run.events().join(', ').replaceAll(' r app', '');

  test('in one batch', () => expect(summary(watch({ r: rule }).send(messages, 1000))).toBe(expected));

  test('with a restart before each instant', () => {
    const run = watch({ r: rule });
    for (const time of new Set(messages.map(([time]) => time)))
      run
        .send(
          messages.filter(([own]) => own === time),
          time,
        )
        .restart();
    expect(summary(run.send([], 1000))).toBe(expected);
  });
});

test('counts and sets agree with a recount, on random messages', async () => {
  const rules = {
    count: { match: { id: ['A', 'B'] }, count: 3, within: '6s' },
    all: { all: ['A', 'C'], within: '4s' },
  };
  const holds = {
    count: (seen) => seen(6).filter((id) => id !== 'C').length >= 3,
    all: (seen) => seen(4).includes('A') && seen(4).includes('C'),
  };
  const message = fc.tuple(
    fc.nat(40),
    fc.constantFrom('A', 'B', 'C'),
    fc.record({ source: fc.constantFrom('app', 'db') }),
  );
  await fc.assert(
    fc.property(fc.array(message, { minLength: 10, maxLength: 60 }), (messages) => {
      const expected = [];
      for (const [rule, test] of Object.entries(holds)) {
        for (const source of ['app', 'db']) {
          const at = (now) =>
            test((span) =>
              messages
                .filter(([time, , own]) => own.source === source && time > now - span && time <= now)
                .map(([, id]) => id),
            );
          for (let now = 0; now <= 50; now++)
            if (at(now) !== at(now - 1)) expected.push(`${now} ${at(now) ? 'open' : 'closed'} ${rule} ${source}`);
        }
      }
      expect(watch(rules).send(messages, 50).events().sort()).toEqual(expected.sort());
    }),
    { seed: 3, numRuns: 25 },
  );
});

test('rules change while running, and no count is lost', () => {
  const counting = (count) => ({ match: { id: 'A' }, count, within: '1m' });
  const run = watch({ kept: counting(3), lowered: counting(9), removed: counting(1) }).send(
    [
      [0, 'A'],
      [1, 'A'],
    ],
    5,
  );
  run
    .change({ kept: counting(3), lowered: counting(2), added: { match: { text: 'boom' } } })
    .send([[10, 'A', { text: 'boom' }]], 20);
  expect(run.events().sort()).toEqual([
    '0 open removed app',
    '10 open added app',
    '10 open kept app',
    '5 closed removed app',
    '5 open lowered app',
  ]);
  expect(run.change({}).send([], 21).events().slice(5).sort()).toEqual([
    '20 closed added app',
    '20 closed kept app',
    '20 closed lowered app',
  ]);
});

test.each([
  [{ all: ['A', 'B'] }, { all: ['B', 'C'] }],
  [
    { after: 'A', expect: 'B' },
    { after: 'C', expect: 'D' },
  ],
])('what %j has seen does not count for %j', (before, after) => {
  const run = watch({ r: before })
    .send([[0, 'A']], 5)
    .change({ r: after });
  expect(run.send([[10, before.all ? 'C' : 'X']], 1000).events()).toEqual([]);
});

test('the order of the ids of `all` does not matter to an edit', () => {
  const run = watch({ r: { all: ['A', 'B'] } })
    .send([[0, 'A']], 5)
    .change({ r: { all: ['B', 'A'] } });
  expect(
    run
      .send(
        [
          [10, 'A'],
          [20, 'B'],
        ],
        30,
      )
      .events(),
  ).toEqual(['20 open r app']);
});

test.each([{ match: { level: 'error' } }, { match: { pattern: 'f.re' } }, { except: ['A'] }])(
  '%j quotes the message that broke it, of those that share its time',
  (rule) => {
    const messages = [
      [0, null, { level: 'info', text: 'all well' }],
      [0, 'B', { level: 'ERROR', text: 'on fire' }],
    ];
    expect(watch({ r: rule }).send(messages, 1).findings).toMatchObject([{ evidence: { id: 'B', text: 'on fire' } }]);
  },
);

test("ids come from the site's patterns, and a finding quotes its message and names its server", () => {
  const site = {
    message_ids: [{ pattern: 'No space left', id: 'DISK_FULL' }, { pattern: 'code=(\\w+)' }],
    services: { shop: {} },
    servers: { app: { service: 'shop' } },
  };
  const messages = [
    [0, null, { text: 'hello' }],
    [0, null, { text: 'write: No space left' }],
    [1, null, { text: 'code=E7' }],
    [2, 'OWN', { text: 'code=E8' }],
  ];
  const { findings } = watch(
    { disk: { match: { id: 'DISK_FULL' } }, seven: { match: { id: 'E7' } }, eight: { match: { id: 'E8' } } },
    site,
  ).send(messages, 5);
  expect(findings).toMatchObject([
    {
      rule: 'disk',
      service: 'shop',
      affected: ['app'],
      summary: 'app sent DISK_FULL (rule disk): "write: No space left"',
    },
    { rule: 'seven', evidence: { id: 'E7' } },
  ]);
});

test.each([
  [{ match: {} }, 'this matches every message'],
  [{ match: { id: [] } }, 'the list is empty'],
  [{ match: { pattern: '(a' } }, 'use RE2 syntax'],
  [{ match: { sorce: 'db' } }, 'did you mean "source"?'],
  [{ after: 'A', within: '5m' }, '"expect" is missing'],
  [{ sequence: ['A', 'B', 'A'] }, 'stands twice'],
  [{ all: ['A'], within: '90d' }, 'over 30 days'],
])('%j is refused', (rule, fault) => expect(() => siteWith({ r: rule })).toThrow(fault));
