import { CqlError, EngineError, suggestName } from '../error.js';
import { bindInsert, refuseFeedback } from '../history/bind-insert.js';
import { lowerInsert } from '../history/insert.js';
import type { HistoryPort } from '../history/port.js';
import { StoredTable } from '../history/stored-table.js';
import type { Declaration, Name, QueryStatement, Statement } from '../language/ast.js';
import { canonicalText } from '../language/parse.js';
import type { Port, View } from '../operators/operator.js';
import type { Library } from '../planner/bind-expression.js';
import { QueryBinder } from '../planner/bind-query.js';
import { boundOf, streamExtent } from '../planner/extent.js';
import { held, projected, streamViewOf } from '../planner/feed.js';
import { lowerPlan } from '../planner/lower.js';
import { isStream, type Named, type Plan } from '../planner/plan.js';
import { digest } from '../planner/term.js';
import type { ColumnInfo, MemoryBound, RegisterOptions } from '../types.js';
import { Graph, portsBelow } from './graph.js';
import { lateRowsOf } from './late-rows.js';
import { StreamSource } from './stream-source.js';
import { TableSource } from './table-source.js';

export interface Entry extends Named {
  readonly kind: Statement['kind'];
  readonly statement: Statement;
  readonly options: RegisterOptions;
  /** Changes with its text and with that of anything it reads. */
  readonly fingerprint: string;
  /** With the table that it inserts into. */
  readonly reads: readonly Entry[];
  readonly into?: Entry;
  /** The first instant that its windows see. */
  birth: number;
  view: View | undefined;
  late?: Named;
  /** Those of its own operators. */
  ports: ReadonlySet<Port>;
  suspension: string | undefined;
}

const MAX_COLUMNS = 1000;

export const memoryOf = ({ ports }: Entry): MemoryBound =>
  boundOf([...ports].flatMap((port) => port.owner.memory(port)));

function checkColumns(names: readonly Name[]): void {
  if (names.length > MAX_COLUMNS)
    throw new CqlError(names[0]!.span, `there are over ${MAX_COLUMNS} columns`, 'use fewer');
  const seen = new Set<string>();
  for (const { text, span } of names) {
    if (text === '__proto__') throw new CqlError(span, 'a column cannot be called __proto__', 'rename it');
    if (seen.has(text.toLowerCase())) throw new CqlError(span, `two columns are called "${text}"`, 'rename one');
    seen.add(text.toLowerCase());
  }
}

/** The registered names, each after those that it reads, and their operators. */
export class Catalog {
  graph = new Graph();
  private readonly byName = new Map<string, Entry>();

  constructor(
    private readonly library: Library,
    private readonly history: HistoryPort | undefined,
  ) {}

  get entries(): Entry[] {
    return [...this.byName.values()];
  }

  get(name: string): Entry {
    const entry = this.byName.get(String(name).toLowerCase());
    if (entry) return entry;
    const names = this.entries.map((each) => each.name);
    throw new EngineError(`Nothing is registered as "${name}"; ${suggestName(String(name), names)}`);
  }

  /** Adds all the statements or none. They may come in any order. Returns them in the order given. */
  add(statements: readonly Statement[], options: RegisterOptions, birth: number): Entry[] {
    const waiting = new Map<string, Statement>();
    for (const statement of statements) {
      const { text, span } = statement.name;
      if (this.byName.has(text.toLowerCase()) || waiting.has(text.toLowerCase()))
        throw new CqlError(span, `"${text}" is already registered`, 'choose another name, or remove the first');
      waiting.set(text.toLowerCase(), statement);
    }
    const open: string[] = [];
    const find = ({ text, span }: Name): Entry => {
      const key = text.toLowerCase();
      const known = this.byName.get(key);
      if (known?.suspension) throw new CqlError(span, `"${text}" is suspended`, 'resume it first');
      if (known) return known;
      if (open.includes(key))
        throw new CqlError(
          span,
          `queries read each other in a cycle: ${[...open.slice(open.indexOf(key)), key].join(' → ')}`,
          'break it',
        );
      const statement = waiting.get(key);
      if (!statement) {
        const names = [...this.entries.map(({ name }) => name), ...statements.map(({ name }) => name.text)];
        const others = [...new Set(names)].filter((name) => !open.includes(name.toLowerCase()));
        throw new CqlError(span, `there is no stream, table or query "${text}"`, suggestName(text, others));
      }
      open.push(key);
      const entry = this.create(statement, options, birth, find);
      open.pop();
      this.byName.set(key, entry);
      return entry;
    };
    try {
      return statements.map(({ name }) => find(name));
    } catch (error) {
      const culprit = waiting.get(open.at(-1)!);
      for (const key of waiting.keys()) this.byName.delete(key);
      if (!(error instanceof RangeError && culprit)) throw error;
      throw new CqlError(culprit.name.span, 'this query is too complex to compile', 'split it into several');
    }
  }

  remove(entries: readonly Entry[]): void {
    for (const reader of this.entries) {
      const read = entries.includes(reader) ? undefined : reader.reads.find((entry) => entries.includes(entry));
      if (read) throw new EngineError(`"${read.name}" is read by "${reader.name}"; remove that too, or first.`);
    }
    for (const { name } of entries) this.byName.delete(name.toLowerCase());
  }

  /** Runs `change`, and puts the names back as they were if it throws. */
  atomically<Result>(change: () => Result): Result {
    const before = [...this.byName];
    try {
      return change();
    } catch (error) {
      this.byName.clear();
      for (const [key, entry] of before) this.byName.set(key, entry);
      throw error;
    }
  }

  /** Makes an entry's operators, for its `birth`. */
  connect(entry: Entry): void {
    const { name, kind, columns, plan, birth, options, statement, into } = entry;
    const { history } = this;
    entry.suspension = undefined;
    if (!plan) {
      const Source = kind === 'stream' ? StreamSource : TableSource;
      const { keep } = statement as Declaration;
      entry.view = this.graph.add(digest(entry.fingerprint, birth), (setting) =>
        keep ? new StoredTable(setting, name, columns, keep, history) : new Source(setting, name, columns),
      ).view;
      entry.view.port.isRelation = kind === 'table';
      entry.ports = new Set([entry.view.port]);
      return;
    }
    const sheds = options.shed === true;
    const builder = this.graph.builder(birth, [options.budget, sheds && name], {
      merges: !options.budget,
      sheds,
      history,
    });
    const feed = lowerPlan(builder, plan);
    entry.view = isStream(plan)
      ? streamViewOf(projected(builder, feed), feed.terms, streamExtent(name))
      : held(builder, feed);
    if (into) entry.view = lowerInsert(builder, entry.view, name, into);
    entry.view = {
      ...entry.view,
      terms: entry.view.terms.map((term, index) => ({ ...term, label: columns[index]!.name })),
    };
    entry.view.port.isRelation = entry.yields === 'relation';
    const others = new Set<Port>();
    const upstream = new Set(entry.reads);
    for (const read of upstream) {
      others.add(read.view!.port);
      for (const further of read.reads) upstream.add(further);
    }
    entry.ports = portsBelow(entry.view.port, (port) => others.has(port));
  }

  /** Makes all operators anew, with no state. */
  reconnect(birthOf: (entry: Entry) => number): void {
    this.graph = new Graph();
    for (const entry of this.entries) {
      entry.birth = birthOf(entry);
      this.connect(entry);
    }
  }

  /** Stops the queries and all that read them, and frees their state. Returns every one stopped. */
  suspend(reasons: ReadonlyMap<Entry, string>): Entry[] {
    return this.entries.filter((entry) => {
      if (entry.suspension) return false;
      const cause = entry.reads.find(({ suspension }) => suspension);
      entry.suspension = reasons.get(entry) ?? (cause && `it reads "${cause.name}", which is suspended`);
      if (!entry.suspension) return false;
      entry.view = undefined;
      entry.ports = new Set();
      return true;
    });
  }

  private create(statement: Statement, options: RegisterOptions, birth: number, find: (name: Name) => Entry): Entry {
    const common = { name: statement.name.text, kind: statement.kind, statement, options, birth };
    const unconnected = { view: undefined, ports: new Set<Port>(), suspension: undefined };
    const { blame, ...meaning } =
      statement.kind === 'query' ? this.bindQuery(statement, find) : bindDeclaration(statement);
    const fingerprint = digest(
      canonicalText(statement),
      meaning.fingerprint,
      meaning.plan && [options.budget, options.shed],
    );
    const entry: Entry = { ...common, ...unconnected, ...meaning, fingerprint };
    if (entry.kind === 'stream') entry.late = lateRowsOf(entry, () => this.graph);
    this.connect(entry);
    const growing = options.refuseUnbounded && memoryOf(entry).parts.find(({ growth }) => growth === 'unbounded');
    if (growing)
      throw new CqlError(
        blame,
        `the memory of "${entry.name}" would grow without bound: it keeps ${growing.bytes} B for ${growing.per}`,
        'use a window such as [NOW], [RANGE 5 MINUTES] or [ROWS 100], and partition and group by names, not times or measures',
      );
    return entry;
  }

  private bindQuery(statement: QueryStatement, find: (name: Name) => Entry): Meaning {
    const reads = new Set<Entry>();
    const read = (name: Name): Entry => {
      const entry = find(name);
      reads.add(entry);
      return entry;
    };
    const binder = new QueryBinder(read, this.library);
    const given = binder.statement(statement);
    const into = statement.into && find(statement.into.table);
    if (into) refuseFeedback(statement, into, reads, this.entries);
    const { plan, names } = into ? bindInsert(statement, given, read(statement.into.table)) : given;
    checkColumns(names.map((text) => ({ text, span: statement.name.span })));
    const columns = plan.fields.map(({ type }, index): ColumnInfo => ({
      name: names[index]!,
      type: type === 'null' ? 'double' : type,
    }));
    const customs = [...binder.customAggregates].map((name) => this.library.aggregates.get(name)!);
    return {
      yields: isStream(plan) ? 'stream' : 'relation',
      columns,
      plan,
      reads: [...reads],
      into,
      fingerprint: digest(
        [...reads].map(({ fingerprint }) => fingerprint),
        customs.map(({ size, version, takesNulls, remove }) => [size, version, takesNulls, !remove]),
        binder.streamFunctionVersions,
      ),
      blame: binder.unwindowed[0] ?? statement.name.span,
    };
  }
}

interface Meaning extends Pick<Entry, 'yields' | 'columns' | 'reads' | 'into' | 'fingerprint'> {
  readonly plan: Plan | undefined;
  /** Where to point if its memory is unbounded. */
  readonly blame: Name['span'];
}

function bindDeclaration({ kind, name, columns }: Declaration): Meaning {
  checkColumns(columns.map((column) => column.name));
  if (kind === 'stream' && !columns.some(({ type }) => type === 'timestamp'))
    throw new CqlError(name.span, `the stream "${name.text}" has no time`, 'add a TIMESTAMP column');
  return {
    yields: kind === 'stream' ? 'stream' : 'relation',
    columns: columns.map((column) => ({ name: column.name.text, type: column.type })),
    plan: undefined,
    reads: [],
    fingerprint: '',
    blame: name.span,
  };
}
