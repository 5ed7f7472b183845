import { expect, test } from 'vitest';
import { batchFromRows, Engine, rowsOf } from '../index.js';
import { customAggregates } from './naive-aggregates.fixture.js';
import { NaiveEvaluator } from './naive.fixture.js';
import { QueryMaker, randomInputs, randomSource, SCHEMA } from './random-case.fixture.js';

const FIRST_SEED = Number(process.env.CQL_FIRST_SEED ?? 0);
const SEEDS = Number(process.env.CQL_SEEDS ?? 200);
const KINDS = { t: 'number', k: 'text', n: 'number', v: 'number' };

/** One line for each change. Within an instant, their order means nothing. */
function linesOf(changes, start) {
  const rounded = (_, value) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(12)) : value;
  return changes
    .map(({ at, sign, row }) => `${String(at - start).padStart(3)} ${sign} ${JSON.stringify(row, rounded)}`)
    .sort();
}

/** Feeds the input in random pieces and forms, moving to a new engine through a checkpoint now and then. */
function runEngine(text, names, others, inputs, { below, chance, next }) {
  const changes = Object.fromEntries(names.map((name) => [name, []]));
  const open = (extra) => {
    const engine = new Engine({ aggregates: customAggregates });
    engine.register(`${extra}\n${text}`);
    for (const name of names) {
      const collect = (batch) =>
        rowsOf(batch).forEach((row, i) =>
          changes[name].push({ at: batch.at[i], sign: batch.signs[i] > 0 ? '+' : '-', row }),
        );
      if (chance(0.3)) engine.subscribeBatches(name, collect);
      else engine.subscribe(name, (change) => changes[name].push(change));
    }
    return engine;
  };
  let engine = open(others);
  for (const { at, rows } of inputs.versions) engine.replace('d', rows, at === -Infinity ? undefined : at);
  const waiting = Object.entries(inputs.streams).map(([name, rows]) => ({ name, rows: [...rows] }));
  for (let time = inputs.start - 3; time < inputs.end;) {
    time = Math.min(inputs.end, time + 1 + below(chance(0.3) ? 30 : 4));
    for (const { name, rows } of waiting) {
      const due = rows.splice(0, rows.filter(({ t }) => t <= time).length + below(4));
      // Instants are shuffled; rows of one instant keep their order.
      const ranks = new Map(due.map(({ t }) => [t, chance(0.5) ? next() : 1]));
      due.sort((a, b) => ranks.get(a.t) - ranks.get(b.t));
      while (due.length > 0) {
        const piece = due.splice(0, 1 + below(8));
        engine.push(name, chance(0.5) ? piece : batchFromRows(KINDS, piece));
      }
    }
    if (chance(0.15)) {
      const checkpoint = engine.checkpoint();
      engine = open(chance(0.5) ? others : '');
      engine.restore(checkpoint);
    }
    // The engine sweeps only large dictionaries by itself.
    if (chance(0.3)) engine.catalog.graph.sweepTexts();
    engine.advance(time);
  }
  return { changes, engine };
}

function check(seed) {
  const random = randomSource(seed);
  const inputs = randomInputs(random);
  const maker = new QueryMaker(random);
  const query = maker.query('result');
  const text = `${SCHEMA}\n${query}`;
  // A near twin shares operators with the query, and comes and goes.
  const twin = query.slice(query.indexOf('REGISTER QUERY result')).replace('QUERY result', 'QUERY twin');
  const others = twin.replace(/\b(SUM|MIN|MAX|MEDIAN|AVG|STDDEV)\((x\d+\.v)/, 'VAR_POP(1 + $2');
  const naive = new NaiveEvaluator(text, inputs);
  const expected = naive.changes('result');
  const { changes, engine } = runEngine(text, ['result'], others, inputs, random);
  const times = changes.result.map(({ at }) => at);
  expect(times, query).toEqual(times.toSorted((a, b) => a - b));
  expect(linesOf(changes.result, inputs.start), query).toEqual(linesOf(expected, inputs.start));

  if (engine.explain('result').yields === 'relation') {
    const content = (rows) =>
      linesOf(
        rows.map((row) => ({ at: 0, sign: '+', row })),
        0,
      );
    expect(content(engine.rows('result')), query).toEqual(
      content(naive.relation(naive.statements.get('result').query, inputs.end)),
    );
    // A query added now starts from what the relation holds.
    const seen = [];
    engine.register('REGISTER QUERY late ISTREAM (SELECT * FROM result)');
    engine.subscribe('late', ({ row }) => seen.push(row));
    engine.advance(inputs.end + 1);
    expect(content(seen), query).toEqual(content(engine.rows('result')));
  }
  return expected.length;
}

test('random queries agree with a recomputation at every instant', { timeout: 3_600_000 }, () => {
  const counts = Array.from({ length: SEEDS }, (_, index) => {
    try {
      return check(FIRST_SEED + index);
    } catch (error) {
      error.message = `Seed ${FIRST_SEED + index}: ${error.message}`;
      throw error;
    }
  });
  expect(counts.filter((count) => count > 0).length).toBeGreaterThan(SEEDS / 2);
});
