// Random queries and inputs. Every source has the columns k (text), n (a small integer) and v (quarters).
export const SCHEMA = `
  REGISTER STREAM s (t TIMESTAMP, k VARCHAR, n INT, v DOUBLE);
  REGISTER STREAM e (k VARCHAR, t TIMESTAMP, n INT, v DOUBLE);
  REGISTER TABLE d (k VARCHAR, n INT, v DOUBLE);`;

export function randomSource(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let x = Math.imul(state ^ (state >>> 15), 1 | state);
    x = (x + Math.imul(x ^ (x >>> 7), 61 | x)) ^ x;
    return ((x ^ (x >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (n) => Math.floor(next() * n);
  return { next, below, chance: (p) => next() < p, pick: (...choices) => choices[below(choices.length)] };
}

export function randomInputs({ below, chance, pick }) {
  const keyCount = pick(2, 3, 12);
  const orNull = (value) => (chance(0.1) ? null : value);
  const row = () => ({
    k: orNull('abcdefghijkl'[below(keyCount)]),
    n: orNull(below(4)),
    v: orNull((below(12) - 2) / 4),
  });
  const base = pick(0, -20, 1798761600000) + below(5);
  const stream = (length) => {
    let t = base + below(4);
    return Array.from({ length }, () => ({ t: (t += pick(0, 0, 0, 1, 1, 1, 2, 6)), ...row() }));
  };
  const streams = { s: stream(22), e: stream(14) };
  const start = Math.min(streams.s[0].t, streams.e[0].t);
  const end = Math.max(streams.s.at(-1).t, streams.e.at(-1).t) + 8;
  let rows = Array.from({ length: 4 }, row);
  const versions = [-Infinity, start + 1 + below(10), start + 11 + below(15)].map((at) => {
    rows = [...rows.filter(() => chance(0.7)), row()];
    return { at, rows };
  });
  return { streams, versions, tables: { d: (now) => versions.findLast(({ at }) => at <= now).rows }, start, end };
}

export class QueryMaker {
  statements = [];
  aliases = 0;

  constructor(random) {
    Object.assign(this, random);
  }

  choose(...makers) {
    return this.pick(...makers)();
  }

  number(from) {
    const x = this.pick(...from);
    return this.pick(
      ...[`${x}.v`, `${x}.v`, `${x}.v`, `${x}.n`, `${x}.v + ${x}.n`, `${x}.v * 2`, `-${x}.v`, `${x}.n % 2`],
      ...[
        `COALESCE(${x}.v, 1)`,
        `CASE WHEN ${x}.n > 1 THEN ${x}.v END`,
        `GREATEST(${x}.v, ${x}.n)`,
        `${x}.v / (${x}.n % 3)`,
      ],
    );
  }

  text(from) {
    const x = this.pick(...from);
    return this.pick(
      `${x}.k`,
      `${x}.k`,
      `${x}.k`,
      `${x}.k`,
      `UPPER(${x}.k)`,
      `COALESCE(${x}.k, 'a')`,
      `${x}.k || ${x}.n`,
    );
  }

  condition(from) {
    return this.choose(
      () => `${this.number(from)} ${this.pick('>', '<=', '=', '<>')} ${this.pick('1', '0.5', this.number(from))}`,
      () =>
        `${this.number(from)} ${this.pick('IS NOT NULL', 'IS NULL', 'BETWEEN 0 AND 2', 'NOT IN (0, 1)', 'IN (1, 2, NULL)')}`,
      () =>
        `${this.text(from)} ${this.pick("<> 'b'", "= 'a'", "= 'b'", "< 'c'", "LIKE 'a%'", "NOT IN ('a', 'x')", `>= ${this.text(from)}`)}`,
      () =>
        `${this.pick('', 'NOT')} (${this.condition(from)} ${this.pick('AND', 'OR', 'OR')} ${this.number(from)} > 0)`,
    );
  }

  window(isOrdered) {
    const [size, slide] = [1 + this.below(7), 1 + this.below(4)];
    const byTime = [
      '[NOW]',
      `[RANGE ${size} MS]`,
      `[RANGE ${size} MS SLIDE ${slide} MS]`,
      `[RANGE ${slide} MS SLIDE ${slide} MS]`,
    ];
    if (!isOrdered || this.chance(0.5)) return this.pick(...byTime, ...byTime, '');
    const partition = this.pick('', 'PARTITION BY k', 'PARTITION BY k', 'PARTITION BY n', 'PARTITION BY k, n');
    const extent = this.pick(
      `ROWS ${slide}`,
      `ROWS ${slide}`,
      `ROWS ${size} SLIDE ${slide}`,
      `ROWS ${slide} IDLE ${size} MS`,
      `RANGE UNBOUNDED IDLE ${size} MS`,
    );
    return `[${partition} ${extent}]`;
  }

  /** The order of rows within an instant is defined only for the input streams. */
  source(depth) {
    const alias = `x${this.aliases++}`;
    if (depth === 0 || this.chance(0.65)) {
      if (this.chance(0.2)) return { text: `d AS ${alias}`, alias };
      return { text: `${this.pick('s', 'e')} ${this.window(true)} AS ${alias}`, alias, isOrdered: true };
    }
    const isStream = this.chance(0.5);
    const query = isStream ? this.stream(depth - 1) : this.relation(depth - 1);
    const name = `q${this.aliases++}`;
    const isNamed = this.chance(0.5);
    if (isNamed) this.statements.push(`REGISTER QUERY ${name} ${query};`);
    return {
      text: `${isNamed ? name : `(${query})`} ${isStream ? this.window(false) || '[RANGE 4 MS]' : ''} AS ${alias}`,
      alias,
    };
  }

  /** Results that are not quarters come only at the top, where nothing adds them up again. */
  aggregate(sources, isTop) {
    const { alias, isOrdered } = this.pick(...sources);
    const [x, y] = [this.number([alias]), this.number(sources.map((source) => source.alias))];
    const call = this.pick(
      ...[
        'COUNT(*)',
        `COUNT(${x})`,
        `COUNT(DISTINCT ${alias}.k)`,
        `SUM(${x})`,
        `SUM(DISTINCT ${x})`,
        `MIN(${x})`,
        `MAX(${x})`,
      ],
      ...[`MEDIAN(${x})`, `QUANTILE(${x}, 0.75)`, `QUANTILE_DISC(${x}, 0.3)`, `SQUARES(${x})`],
      ...(isOrdered ? [`FIRST(${x})`, `LAST(${x})`, `INCREASE(${x})`, `CUSUM(${x})`] : []),
      ...(isTop
        ? [
            `AVG(${x})`,
            `VAR_SAMP(${x})`,
            `VAR_POP(${x})`,
            `STDDEV(${x})`,
            `REGR_SLOPE(${x}, ${y})`,
            `CORR(${x}, ${y})`,
            `COVAR_POP(${x}, ${y})`,
          ]
        : []),
      ...(isTop && isOrdered ? [`RATE(${x})`] : []),
    );
    return this.chance(0.1) ? `${call} FILTER (WHERE ${this.condition([alias])})` : call;
  }

  subquery(outer) {
    const { text, alias } = this.source(0);
    const where = this.pick(
      '',
      `WHERE ${alias}.v > 0`,
      `WHERE ${alias}.k = ${outer}.k`,
      `WHERE ${outer}.n = ${alias}.n AND ${alias}.v < 1`,
    );
    const select = (item) => `(SELECT ${item} AS x FROM ${text} ${where})`;
    const total = this.pick('COUNT(*)', `SUM(${alias}.v)`, `MAX(${alias}.n) + 1`, `COALESCE(VAR_POP(${alias}.n), 1)`);
    return this.pick(
      `${this.pick('', 'NOT')} EXISTS ${select('1')}`,
      `${outer}.n ${this.pick('', 'NOT')} IN ${select(this.pick(`${alias}.n`, `${alias}.n`, total))}`,
      `${outer}.v >= ${select(this.pick(total, total, `${alias}.v`))}`,
    );
  }

  from(depth) {
    const sources = Array.from({ length: this.pick(1, 1, 1, 1, 2, 2, 2, 3) }, () => this.source(depth));
    const hasCommas = this.chance(0.3);
    const where = [];
    const text = sources.map(({ text: own, alias }, index) => {
      if (index === 0) return own;
      const other = sources[this.below(index)].alias;
      const equal = this.pick(
        `${alias}.k = ${other}.k`,
        `${other}.k = ${alias}.k`,
        `${other}.n + 1 = ${alias}.n`,
        `${alias}.k = ${other}.k AND ${alias}.n = ${other}.n`,
        `${alias}.v > ${other}.v + 1`,
      );
      const on = this.chance(0.3) ? `${equal} AND ${this.condition([alias, other])}` : equal;
      if (hasCommas) where.push(on);
      return hasCommas ? `, ${own}` : `${this.pick('', '', 'LEFT', 'LEFT', 'RIGHT', 'FULL')} JOIN ${own} ON ${on}`;
    });
    if (this.chance(0.4)) where.push(this.condition(sources.map(({ alias }) => alias)));
    if (this.chance(0.15)) where.push(this.subquery(sources[0].alias));
    return { sources, text: `FROM ${text.join(' ')} ${where.length > 0 ? `WHERE ${where.join(' AND ')}` : ''}` };
  }

  select(depth, isTop) {
    const { sources, text } = this.from(depth);
    const from = sources.map(({ alias }) => alias);
    const head = `SELECT ${this.chance(0.15) ? 'DISTINCT' : ''}`;
    if (this.chance(0.45)) {
      const time = isTop && sources[0].isOrdered && this.chance(0.4) ? `, ${from[0]}.t AS t` : '';
      return `${head} ${this.text(from)} AS k, ${this.pick(`${this.pick(...from)}.n`, '1')} AS n, ${this.number(from)} AS v${time} ${text}`;
    }
    const [k, n] = [this.text(from), `${this.pick(...from)}.n`];
    const keys = this.pick([], [k], [k], [k], [n], [k, n]);
    const { alias, isOrdered } = this.pick(...sources);
    const shown = (key, otherwise) => (keys.includes(key) && this.chance(0.8) ? key : otherwise);
    const someText = `${this.pick('MIN', 'MAX', ...(isOrdered ? ['FIRST', 'LAST'] : []))}(${alias}.k)`;
    const items = `${shown(k, this.pick("'a'", someText))} AS k, ${shown(n, this.pick('2', 'COUNT(*)'))} AS n, ${this.aggregate(sources, isTop)} AS v`;
    const having = this.chance(0.3)
      ? `HAVING ${this.aggregate(sources, true)} ${this.pick('>', '<=')} ${this.pick(0, 0.5, 1)}`
      : '';
    return `${head} ${items} ${text} ${keys.length > 0 ? `GROUP BY ${keys.join(', ')}` : ''} ${having}`;
  }

  relation(depth, isTop = false) {
    if (this.chance(0.85)) return this.select(depth, isTop);
    return `${this.select(depth)} ${this.pick('UNION', 'EXCEPT', 'INTERSECT')} ${this.pick('', 'ALL')} ${this.select(0)}`;
  }

  pattern() {
    const steps = ['a', 'b', 'c', 'g']
      .slice(0, 2 + this.below(3))
      .map((name, index) => ({ name, isNegated: index > 0 && this.chance(0.4) }));
    const on = steps.flatMap(({ name }, index) => {
      const earlier = this.pick(...steps.slice(0, index).filter(({ isNegated }) => !isNegated))?.name;
      const ties = earlier
        ? [this.pick(`${earlier}.k = ${name}.k`, `${name}.k = ${earlier}.k`, `${name}.v > ${earlier}.v`, 'TRUE')]
        : ['TRUE'];
      return this.chance(0.3) ? [...ties, `${name}.n > 0`] : ties;
    });
    const last = steps.findLast(({ isNegated }) => !isNegated).name;
    return `SELECT a.k AS k, ${last}.n AS n, a.v AS v FROM ${steps
      .map(({ name }) => `${this.pick('s', 'e')} AS ${name}`)
      .reverse()
      .join(', ')}
      MATCHING [${1 + this.below(9)} MS: ${steps.map(({ name, isNegated }) => (isNegated ? `!${name}` : name)).join(', ')}] ON ${on.join(' AND ')}`;
  }

  stream(depth, isTop = false) {
    if (this.chance(0.12)) return `ISTREAM (${this.pattern()})`;
    return `${this.pick('ISTREAM', 'ISTREAM', 'DSTREAM', 'RSTREAM')} (${this.relation(depth, isTop)})`;
  }

  /** The statements that define one query. */
  query(name) {
    const master = this.chance(0.1) ? `MASTER ${this.pick('e', 'CLOCK(3 MS)', 's, CLOCK(7 MS)')}` : '';
    const depth = this.pick(0, 0, 1, 1, 2);
    const query = this.chance(0.6) ? this.stream(depth, true) : this.relation(depth, true);
    return [...this.statements.splice(0), `REGISTER QUERY ${name} ${master} ${query};`].join('\n');
  }
}
