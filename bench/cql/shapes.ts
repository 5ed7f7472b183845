import { Engine, type AggregateDefinition, type Batch } from '../../analyze/cql/index.js';
import { SAMPLES, tTest } from './contenders.js';
import { BATCH, columnMaker, eventsPerCpuSecond, namesOf, scramble, START } from './workload.js';

const SERVERS = 10_000;
const MESSAGES = 'REGISTER STREAM m (t TIMESTAMP, source VARCHAR, id VARCHAR, text VARCHAR);';
const TABLES =
  'REGISTER TABLE designs (server VARCHAR, cost DOUBLE); REGISTER TABLE rules (id VARCHAR, rule INT, least INT);';

/** Gives a batch of `s` or `m`, and the instant that can then be closed. */
type Maker = (first: number) => readonly [stream: string, batch: Batch, closed: number];

function samples(): Maker {
  const make = columnMaker(SERVERS);
  return (first) => {
    const batch = make(first);
    return ['s', batch, batch.columns.t[BATCH - 1]! - 1];
  };
}

/** Servers report at random, and up to two seconds late. */
function irregularSamples(): Maker {
  const make = columnMaker(SERVERS);
  return (first) => {
    const batch = make(first);
    const { t, server } = batch.columns;
    const closed = t[BATCH - 1]! - 2000;
    for (let i = 0; i < BATCH; i++) {
      const noise = scramble(~(first + i)) >>> 1;
      server.codes[i] = noise % SERVERS;
      t[i]! -= (noise >>> 16) % 2000;
    }
    return ['s', batch, closed];
  };
}

/** A message a millisecond, with 5,000 ids from 1,000 sources. Each batch has its own dictionary of what is `fresh`. */
function messages(fresh?: 'source' | 'text'): Maker {
  const column = (dictionary: string[]): { dictionary: string[]; codes: Int32Array } => ({
    dictionary,
    codes: new Int32Array(BATCH),
  });
  const texts = namesOf('request failed after a timeout on /orders', 500).map((text, i) =>
    i % 50 ? text : `disk ${i} is full`,
  );
  const columns = {
    t: new Float64Array(BATCH),
    source: column(namesOf('host', 1000)),
    id: column(namesOf('id', 5000)),
    text: column(texts),
  };
  return (first) => {
    const { t, source, id, text } = columns;
    for (let i = 0; i < BATCH; i++) {
      const noise = scramble(first + i + 1) >>> 1;
      t[i] = START + first + i;
      source.codes[i] = (noise >>> 13) % (fresh === 'source' ? 100 : 1000);
      id.codes[i] = noise % 5000;
      text.codes[i] = fresh === 'text' ? i : (noise >>> 7) % 500;
    }
    if (fresh === 'source') source.dictionary = namesOf(`pod-${first}`, 100);
    if (fresh === 'text')
      text.dictionary = Array.from({ length: BATCH }, (_, i) => `${texts[i % 500]} (request ${first + i})`);
    return ['m', { length: BATCH, columns }, t[BATCH - 1]!];
  };
}

const uniqueTexts = (): Maker => messages('text');
const passingSources = (): Maker => messages('source');

const cusum: AggregateDefinition = {
  arity: 1,
  size: 1,
  add(state, at, x) {
    state[at] = Math.max(0, state[at]! + x - 2);
  },
  result: (state, at) => state[at]!,
};

const perServer = (select: string, window: string, having: string): string =>
  `q ISTREAM (SELECT server, ${select} AS x FROM s [${window}] GROUP BY server HAVING ${having})`;

/** The last query of each is `q`. */
export const shapes: Record<string, readonly [queries: string, maker: () => Maker]> = {
  filter: ['q SELECT server, mem FROM s WHERE tx > 60 AND mem / tx > 110', samples],
  't-test, irregular and late': [`q ${tTest('rows')}`, irregularSamples],
  'exact deviation shown': [
    perServer('STDDEV(mem / tx)', 'PARTITION BY server ROWS 40', 'STDDEV(mem / tx) > 7'),
    samples,
  ],
  'sliding maximum': [perServer('MAX(mem)', 'RANGE 5 MINUTES', 'MAX(mem) > 19000'), samples],
  'sliding 95th percentile': [perServer('QUANTILE(mem / tx, 0.95)', 'PARTITION BY server ROWS 40', 'x > 110'), samples],
  'tumbling minute': [
    'q RSTREAM (SELECT server, AVG(mem) AS x, MAX(tx) AS y FROM s [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY server)',
    samples,
  ],
  'half hour sliding by minutes': [perServer('AVG(mem / tx)', 'RANGE 30 MINUTES SLIDE 1 MINUTE', 'x > 100'), samples],
  'table join, then CUSUM': [
    `gaps RSTREAM (SELECT s.server, mem / tx - d.cost AS gap FROM s [NOW] JOIN designs AS d ON s.server = d.server);
     REGISTER QUERY q ISTREAM (SELECT server FROM gaps [PARTITION BY server IDLE 1 HOUR] GROUP BY server HAVING CUSUM(gap) > 50)`,
    samples,
  ],
  'window join': [
    'q ISTREAM (SELECT a.server, a.mem FROM s [RANGE 10 SECONDS] AS a JOIN s [RANGE 10 SECONDS] AS b ON a.server = b.server WHERE a.mem > 3.5 * b.mem)',
    samples,
  ],
  '1,000 counting rules': [
    `hits RSTREAM (SELECT r.rule, r.least, m.source FROM m [NOW] JOIN rules AS r ON m.id = r.id);
     REGISTER QUERY q SELECT rule, source FROM hits [RANGE 5 MINUTES] GROUP BY rule, least, source HAVING COUNT(*) >= least`,
    messages,
  ],
  'pattern with negation': [
    `q ISTREAM (SELECT a.server FROM s AS a, s AS b, s AS c MATCHING [1 MINUTE: a, b, !c]
       ON a.server = b.server = c.server WHERE a.tx > 150 AND b.tx < 70 AND c.tx > 100)`,
    samples,
  ],
  'silent servers': [
    'q ISTREAM (SELECT server FROM designs EXCEPT SELECT server FROM s [RANGE 30 SECONDS])',
    irregularSamples,
  ],
  'regular expression, recurring texts': [
    "q SELECT source FROM m WHERE text REGEXP 'disk [0-9]+ is (full|failing)'",
    messages,
  ],
  'LIKE, unique texts': ["q SELECT source FROM m WHERE text LIKE '%is full%'", uniqueTexts],
  'regular expression, unique texts': [
    "q SELECT source FROM m WHERE text REGEXP 'disk [0-9]+ is (full|failing)'",
    uniqueTexts,
  ],
  'churning keys': [
    'q ISTREAM (SELECT source FROM m [RANGE 1 MINUTE] GROUP BY source HAVING COUNT(*) > 18)',
    passingSources,
  ],
};

export interface ShapeOutcome {
  readonly eventsPerCpuSecond: number;
  readonly results: number;
  readonly bytes: number;
}

export function runShape(name: string, events: number): ShapeOutcome {
  const [queries, maker] = shapes[name]!;
  const engine = new Engine({ aggregates: { cusum } });
  engine.register(`${SAMPLES} ${MESSAGES} ${TABLES} REGISTER QUERY ${queries}`);
  engine.insert(
    'designs',
    namesOf('server', SERVERS).map((server) => ({ server, cost: 100 })),
  );
  engine.insert(
    'rules',
    namesOf('id', 1000).map((id, rule) => ({ id, rule, least: 2 + (rule % 3) })),
  );
  let results = 0;
  engine.subscribeBatches('q', ({ length }) => (results += length));
  const make = maker();
  const rate = eventsPerCpuSecond(events, (first) => {
    const [stream, batch, closed] = make(first);
    engine.push(stream, batch);
    engine.advance(closed);
  });
  return { eventsPerCpuSecond: rate, results, bytes: engine.stats().bytes };
}
