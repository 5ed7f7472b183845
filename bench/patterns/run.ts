// Noisy matching against exact matching, feed suppression's two methods, and how both grow with the stream.
import { Engine, type Row } from '../../analyze/cql/index.js';
import { printRows } from '../../app/cli/output.js';
import { Random } from '../../scenarios/simulator/random.js';
import { cpuSeconds } from '../cpu.js';

const HOSTS = 100;
const STATES = ['ok', 'slow', 'busy', 'down'];
const SIGNATURE = 'slow slow slow busy busy down';
const HARMLESS = [
  'slow slow slow',
  'slow slow busy',
  'busy busy busy',
  'down down',
  'slow busy busy slow',
  'slow slow slow slow down',
];
const TURNS_RIGHT = 0.7;

type Reading = { readonly t: number; readonly host: string; readonly state: string };

/** Hosts report each second. Signatures are one episode in seven, and a share of all readings is wrong, in bursts. */
function healthStates(
  seconds: number,
  wrongShare: number,
): { readings: Reading[]; signatures: Set<string>; staysRight: number } {
  const random = new Random(seconds + 1000 * wrongShare);
  const staysRight = 1 - (TURNS_RIGHT * wrongShare) / (1 - wrongShare);
  const hosts = Array.from({ length: HOSTS }, (_, index) => ({
    host: `h${index}`,
    coming: [] as string[],
    isRight: true,
  }));
  const readings: Reading[] = [];
  const signatures = new Set<string>();
  for (let second = 0; second < seconds; second++) {
    for (const one of hosts) {
      if (one.coming.length === 0 && second < seconds - 10 && random.chance(0.02)) {
        const episode = random.pick([SIGNATURE, ...HARMLESS]);
        one.coming = `${episode} ok ok ok`.split(' ');
        if (episode === SIGNATURE) signatures.add(`${one.host} ${second + 5}`);
      }
      const truth = one.coming.shift() ?? 'ok';
      one.isRight = random.chance(one.isRight ? staysRight : TURNS_RIGHT);
      readings.push({
        t: second * 1000,
        host: one.host,
        state: one.isRight ? truth : random.pick(STATES.filter((state) => state !== truth)),
      });
    }
  }
  return { readings, signatures, staysRight };
}

function run(
  call: string,
  readings: readonly Reading[],
): { rows: (Row & { at: number })[]; spent: number; peakBytes: number } {
  const engine = new Engine();
  const rows: (Row & { at: number })[] = [];
  engine.register(
    `REGISTER STREAM s (t TIMESTAMP, host VARCHAR, state VARCHAR); REGISTER QUERY q RSTREAM (SELECT * FROM ${call} [NOW]);`,
  );
  engine.subscribe('q', ({ at, row }) => rows.push({ at, ...row }));
  let peakBytes = 0;
  const began = cpuSeconds();
  for (let first = 0; first < readings.length; first += 10 * HOSTS) {
    const batch = readings.slice(first, first + 10 * HOSTS);
    engine.push('s', batch);
    engine.advance(batch.at(-1)!.t);
    peakBytes = Math.max(peakBytes, engine.stats().queries[0]!.bytes);
  }
  return { rows, spent: cpuSeconds() - began, peakBytes };
}

/** The threshold admits one wrong symbol, wherever it stands, and no more. */
function matching(wrongShare: number, staysRight: number, more = 'contiguous => TRUE'): string {
  const oneWrong = ((1 - wrongShare) * staysRight ** 3 * (1 - staysRight) * TURNS_RIGHT) / (STATES.length - 1);
  return `likely_matches(s, symbol => state, per => host, pattern => '${SIGNATURE}', within => 10 SECONDS, symbols => ${STATES.length},
    first_right => ${1 - wrongShare}, stays_right => ${staysRight}, turns_right => ${TURNS_RIGHT}, at_least => ${(0.9 * oneWrong).toFixed(9)}, ${more})`;
}

function accuracy(wrongShare: number): object {
  const { readings, signatures, staysRight } = healthStates(3000, wrongShare);
  const score = (call: string): number[] => {
    const near = run(call, readings).rows.map(({ at, host }) =>
      [0, -1, 1].map((shift) => `${host} ${at / 1000 + shift}`).find((key) => signatures.has(key)),
    );
    const found = new Set(near.filter(Boolean)).size;
    return [found / signatures.size, found / (found + near.filter((key) => !key).length)].map((share) =>
      Number(share.toFixed(2)),
    );
  };
  const [exact_recall, exact_precision] = score(matching(0, 1));
  const [noisy_recall, noisy_precision] = score(matching(wrongShare, staysRight));
  return {
    wrong_share: wrongShare,
    signatures: signatures.size,
    exact_recall,
    exact_precision,
    noisy_recall,
    noisy_precision,
  };
}

const FEED = [
  ['B C D', 5],
  ['A B', 20],
  ['D E', 20],
  ['A C E', -10],
] as const;
const feed = (method: string): string => {
  const listed = (sign: number): string =>
    FEED.flatMap(([types, weight]) => (weight * sign > 0 ? `${types} = ${weight}` : [])).join('; ');
  return `suppress(s, type => state, per => host, within => 10 SECONDS, public => '${listed(1)}', private => '${listed(-1)}', method => '${method}')`;
};

function events(seconds: number): Reading[] {
  const random = new Random(seconds);
  return Array.from({ length: seconds * HOSTS }, (_, index) => ({
    t: 1000 * Math.floor(index / HOSTS),
    host: `h${index % HOSTS}`,
    state: random.pick([...'ABCDE']),
  }));
}

function utilityOf(rows: readonly Row[]): number {
  const count = (own: readonly Row[], types: readonly string[], until: number): number =>
    types.length === 0
      ? 1
      : own.reduce(
          (sum, { t, state }, index) =>
            state === types[0] && Number(t) <= until
              ? sum + count(own.slice(index + 1, index + 11), types.slice(1), Math.min(until, Number(t) + 10_000))
              : sum,
          0,
        );
  const hosts = Array.from({ length: HOSTS }, (_, index) => rows.filter(({ host }) => host === `h${index}`));
  return hosts.reduce(
    (sum, own) => FEED.reduce((total, [types, weight]) => total + weight * count(own, types.split(' '), Infinity), sum),
    0,
  );
}

function growth(workload: string, call: string, readingsOf: (seconds: number) => Reading[]): object[] {
  run(call, readingsOf(500));
  return [1000, 10_000].map((seconds) => {
    const { spent, peakBytes } = run(call, readingsOf(seconds));
    return {
      workload,
      rows: seconds * HOSTS,
      us_a_row: Number(((1e6 * spent) / (seconds * HOSTS)).toFixed(2)),
      peak_state_kb: Math.round(peakBytes / 1000),
    };
  });
}

printRows([0.02, 0.05, 0.1, 0.2].map(accuracy), 'table');
const published = events(1000);
printRows(
  [
    {
      unsuppressed_utility: utilityOf(published),
      type_level: utilityOf(run(feed('types'), published).rows),
      hybrid: utilityOf(run(feed('hybrid'), published).rows),
    },
  ],
  'table',
);
const noisy = (seconds: number): Reading[] => healthStates(seconds, 0.1).readings;
printRows(
  [
    ...growth('likely_matches, top 3, with skips', matching(0.1, 0.92, 'top => 3'), noisy),
    ...growth('suppress, hybrid', feed('hybrid'), events),
  ],
  'table',
);
