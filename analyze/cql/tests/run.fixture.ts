import { CqlError, Engine } from '../index.js';

export const READINGS = 'REGISTER STREAM s (t TIMESTAMP, k VARCHAR, v DOUBLE);';

/** Rows of `s` from `[t, k, v]`. */
export const readings = (...rows) => rows.map(([t, k, v]) => ({ t, k, v }));

/** Collects a query's changes as lines such as `5 + a 1`. */
export function watch(engine, name) {
  const lines = [];
  engine.subscribe(name, ({ at, sign, row }) => lines.push([at, sign, ...Object.values(row).map(String)].join(' ')));
  return lines;
}

export function engineWith(queries, options) {
  const engine = new Engine(options);
  engine.register(
    `${READINGS} ${Object.entries(queries)
      .map(([name, query]) => `REGISTER QUERY ${name} ${query};`)
      .join('\n')}`,
  );
  return engine;
}

export function faultOf(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof CqlError) return error;
    throw error;
  }
  throw new Error('There was no fault.');
}
