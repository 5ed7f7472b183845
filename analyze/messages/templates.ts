import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';

// The CQL that rules share. A rule is only ever rows in these tables, so changing one disturbs no window.

/** How a message finds its rules: by a lookup of one column, or by trying each; and whether its text is read. */
export interface Route {
  readonly key: 'id' | 'source' | 'level' | 'any';
  readonly reads: 'fields' | 'text' | 'pattern';
}

export type Statements = Record<string, string>;

/** Sources that have been quiet for this long are forgotten. It is longer than any rule's window. */
const IDLE = 'IDLE 60 DAYS';

const units = [
  ['DAYS', 'd', DAY_MS],
  ['HOURS', 'h', HOUR_MS],
  ['MINUTES', 'm', 60_000],
  ['SECONDS', 's', 1000],
  ['MILLISECONDS', 'ms', 1],
] as const;

const unitOf = (ms: number) => units.find(([, , size]) => ms % size === 0)!;
const range = (ms: number): string => `[RANGE ${ms / unitOf(ms)[2]} ${unitOf(ms)[0]}]`;
export const spanName = (ms: number): string => `${ms / unitOf(ms)[2]}${unitOf(ms)[1]}`;

const query = (name: string, text: string): Statements => ({ [name]: `REGISTER QUERY ${name} ${text};` });
const table = (name: string, columns: string): Statements => ({ [name]: `REGISTER TABLE ${name} (${columns});` });

export const routeName = ({ key, reads }: Route): string => (reads === 'fields' ? key : `${key}_${reads}`);
export const routeTable = (route: Route): string => `rules_by_${routeName(route)}`;
export const LIMITS_TABLE = 'rule_limits';
export const TEXTS_TABLE = 'rule_texts';

export const limitsTable = table(LIMITS_TABLE, 'rule VARCHAR, test VARCHAR, needed INT');

/** A row for each message and each rule that it matters to. `test` names the query that will judge it. */
export function hits(route: Route): Statements {
  const { key, reads } = route;
  const columns = `${key === 'any' ? '' : `${key} VARCHAR, `}rule VARCHAR, test VARCHAR, step INT, sources VARCHAR, levels VARCHAR, excepted VARCHAR, needs_id BOOLEAN, text VARCHAR, pattern VARCHAR`;
  const conditions = [
    ...(key === 'any' ? [] : [`m.${key} = r.${key}`]),
    ...(key === 'id'
      ? ['(r.sources IS NULL OR LISTED(m.source, r.sources))']
      : ['(r.excepted IS NULL OR NOT LISTED(m.id, r.excepted))']),
    ...(key === 'id' || key === 'source' ? ['(r.levels IS NULL OR LISTED(m.level, r.levels))'] : []),
    ...(key === 'any' ? ['(m.id IS NOT NULL OR NOT r.needs_id)'] : []),
    ...(reads === 'fields' ? [] : ['(r.text IS NULL OR CONTAINS(m.text, r.text))']),
    ...(reads === 'pattern' ? ['REGEXP_LIKE(m.text, r.pattern)'] : []),
  ];
  // One pass over a message says whether any text rule can match it, and most stop there.
  const isSifted = key === 'any' && reads === 'text';
  const sieve = {
    ...table(TEXTS_TABLE, 'texts VARCHAR'),
    ...query(
      'rule_sifted',
      `RSTREAM (\n  SELECT m.* FROM messages [NOW] AS m, ${TEXTS_TABLE} AS t WHERE CONTAINS_ANY(m.text, t.texts))`,
    ),
  };
  return {
    ...table(routeTable(route), columns),
    ...(isSifted ? sieve : {}),
    ...query(
      `rule_hits_${routeName(route)}`,
      `RSTREAM (
  SELECT m.time, r.rule, m.source, r.test, r.step FROM ${isSifted ? 'rule_sifted' : 'messages'} [NOW] AS m, ${routeTable(route)} AS r
  WHERE ${conditions.join('\n    AND ')})`,
    ),
  };
}

// Each template below registers a relation called `name`, which holds a rule and a source while their finding is open.

/** At least the needed count of messages, or of distinct steps, in the window. */
export const counted = (name: string, route: Route, withinMs: number, measure: string): Statements =>
  query(
    name,
    `
  SELECT c.rule, c.source
  FROM (SELECT rule, source, ${measure} AS seen FROM rule_hits_${routeName(route)} ${range(withinMs)}
        WHERE test = '${name}' GROUP BY rule, source) AS c, ${LIMITS_TABLE} AS l
  WHERE c.rule = l.rule AND l.test = '${name}' AND c.seen >= l.needed`,
  );

/** The rows that have been in a relation for a whole span. */
const lasting = (name: string, relation: string, columns: string, spanMs: number): Statements => ({
  ...query(`${name}_entered`, `ISTREAM (SELECT ${columns} FROM ${relation})`),
  ...query(
    name,
    `\n  SELECT ${columns} FROM ${relation}\n  EXCEPT SELECT ${columns} FROM ${name}_entered ${range(spanMs)}`,
  ),
});

const running = (name: string, result: string): string => `
  FROM (SELECT rule, source, ${result} AS since FROM rule_hits_id [PARTITION BY rule, source ${IDLE}]
        WHERE test = '${name}' GROUP BY rule, source) AS s`;

export const unanswered = (name: string, withinMs: number): Statements => ({
  ...query(
    `${name}_waiting`,
    `\n  SELECT s.rule, s.source, s.since${running(name, 'WAITING_SINCE(step, time)')}, ${LIMITS_TABLE} AS l
  WHERE s.since IS NOT NULL AND s.rule = l.rule AND l.test = '${name}'`,
  ),
  ...lasting(name, `${name}_waiting`, 'rule, source, since', withinMs),
});

export const disordered = (name: string, withinMs: number): Statements => ({
  ...query(
    `${name}_breaks`,
    `ISTREAM (\n  SELECT s.rule, s.source, s.since${running(name, `LAST_DISORDER(step, time, ${withinMs})`)}\n  WHERE s.since IS NOT NULL)`,
  ),
  ...query(
    name,
    `\n  SELECT DISTINCT b.rule, b.source FROM ${name}_breaks ${range(withinMs)} AS b, ${LIMITS_TABLE} AS l
  WHERE b.rule = l.rule AND l.test = '${name}'`,
  ),
});

export function storming(name: string, withinMs: number, forMs: number): Statements {
  const loud = `
  SELECT l.rule, c.source, c.id
  FROM (SELECT source, id, COUNT(*) AS seen FROM messages ${range(withinMs)}
        WHERE id IS NOT NULL GROUP BY source, id) AS c, ${LIMITS_TABLE} AS l
  WHERE l.test = '${name}' AND c.seen >= l.needed`;
  return forMs === 0
    ? query(name, loud)
    : { ...query(`${name}_loud`, loud), ...lasting(name, `${name}_loud`, 'rule, source, id', forMs) };
}
