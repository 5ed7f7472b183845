import type { Row } from '../cql/index.js';
import { digest } from '../cql/planner/term.js';
import { ENDS_WAIT, STARTS_WAIT } from './functions.js';
import { QUIET_MS, type Match, type Rule } from './schema.js';
import * as cql from './templates.js';

export interface CompiledRules {
  readonly statements: cql.Statements;
  readonly tables: ReadonlyMap<string, Row[]>;
  /** The relations whose rows are findings. */
  readonly tests: readonly string[];
}

const BY_ID: cql.Route = { key: 'id', reads: 'fields' };

const distinct = (items: readonly string[]): string[] => [...new Set(items)];
const listText = (items: readonly string[] | undefined): string | null => (items ? JSON.stringify(items) : null);

/** Logs write levels in either case. */
export const spellings = (levels: readonly string[]): string[] =>
  levels.flatMap((level) => [
    level,
    level.toLowerCase(),
    level.toUpperCase(),
    level[0]!.toUpperCase() + level.slice(1).toLowerCase(),
  ]);

/** The name of the rule that a table's or a relation's row is about. A rule's name has no space. */
export const ruleNameOf = ({ rule }: { readonly rule: string }): string => rule.split(' ', 1)[0]!;

class Compiler {
  readonly statements: cql.Statements = {};
  readonly tables = new Map<string, Row[]>();
  readonly tests = new Set<string>();

  add(name: string, rule: Rule): void {
    if ('match' in rule) return this.addMatch(name, rule.match, rule.count, rule.within);
    if ('except' in rule) return this.addMatch(name, { except: rule.except }, 1, QUIET_MS, true);
    if ('storm' in rule) {
      const { count, within, for: forMs } = rule.storm;
      const test = `rule_storm_${cql.spanName(within)}${forMs > 0 ? `_for_${cql.spanName(forMs)}` : ''}`;
      return this.addTest(name, test, count, () => cql.storming(test, within, forMs));
    }
    const { within } = rule;
    const kind = 'all' in rule ? 'all' : 'after' in rule ? 'after' : 'sequence';
    const test = `rule_${kind}_${cql.spanName(within)}`;
    const ids = distinct('all' in rule ? rule.all : 'after' in rule ? [rule.after, rule.expect] : rule.sequence);
    // What a source has done so far is told in steps, which mean something else once the ids change.
    const edition = `${name} ${digest(kind === 'all' ? ids.sort() : ids)}`;
    const stepOf = (id: string, index: number): number =>
      'after' in rule ? (id === rule.after ? STARTS_WAIT : 0) | (id === rule.expect ? ENDS_WAIT : 0) : index;
    this.addRoute(
      BY_ID,
      ids.map((id, index) => ({ id, rule: edition, test, step: stepOf(id, index) })),
    );
    this.addTest(edition, test, ids.length, () =>
      kind === 'all'
        ? cql.counted(test, BY_ID, within, 'COUNT(DISTINCT step)')
        : kind === 'after'
          ? cql.unanswered(test, within)
          : cql.disordered(test, within),
    );
  }

  private addMatch(name: string, match: Match, count: number, within: number, needsId = false): void {
    const levels = match.level && spellings(match.level);
    const route: cql.Route = {
      key: match.id ? 'id' : match.source ? 'source' : levels ? 'level' : 'any',
      reads: match.pattern !== undefined ? 'pattern' : match.text !== undefined ? 'text' : 'fields',
    };
    const test = `rule_count_${cql.routeName(route)}_${cql.spanName(within)}`;
    const { text = null, pattern = null } = match;
    const row = {
      rule: name,
      test,
      sources: listText(match.source),
      levels: listText(levels),
      excepted: listText(match.except),
      needs_id: needsId,
      text,
      pattern,
    };
    const keys = match.id?.filter((id) => !match.except?.includes(id)) ?? match.source ?? levels;
    this.addRoute(route, keys ? distinct(keys).map((key) => ({ ...row, [route.key]: key })) : [row]);
    this.addTest(name, test, count, () => cql.counted(test, route, within, 'COUNT(*)'));
  }

  private rowsOf(table: string, statements: () => cql.Statements): Row[] {
    if (!this.tables.has(table)) {
      Object.assign(this.statements, statements());
      this.tables.set(table, []);
    }
    return this.tables.get(table)!;
  }

  private addRoute(route: cql.Route, rows: readonly Row[]): void {
    const table = this.rowsOf(cql.routeTable(route), () => cql.hits(route));
    for (const row of rows) table.push(row);
  }

  private addTest(rule: string, test: string, needed: number, statements: () => cql.Statements): void {
    this.rowsOf(cql.LIMITS_TABLE, () => cql.limitsTable).push({ rule, test, needed });
    if (!this.tests.has(test)) Object.assign(this.statements, statements());
    this.tests.add(test);
  }
}

/** Rules become rows in a few tables. Those of one kind and window share a query, however many there are. */
export function compileRules(rules: Readonly<Record<string, Rule>>): CompiledRules {
  const compiler = new Compiler();
  for (const [name, rule] of Object.entries(rules)) compiler.add(name, rule);
  const { statements, tables, tests } = compiler;
  const sifted = tables.get(cql.routeTable({ key: 'any', reads: 'text' }));
  if (sifted) tables.set(cql.TEXTS_TABLE, [{ texts: JSON.stringify(sifted.map(({ text }) => text)) }]);
  return { statements, tables, tests: [...tests] };
}
