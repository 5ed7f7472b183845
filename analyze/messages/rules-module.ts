import type { InputStream } from '../../knowledge/model/streams.js';
import type { Batch, Change } from '../cql/index.js';
import type { Subject } from '../finding-book.js';
import type { AnalysisModule, ModuleContext } from '../module.js';
import type { AnalyzeSite } from '../site.js';
import { compileRules, ruleNameOf, type CompiledRules } from './compile.js';
import { idFiller } from './ids.js';
import { RecentMessages } from './recent-messages.js';
import { describeRule, type RuleRow } from './wording.js';

/** A rule and a source for which the relations hold rows. */
interface Holding {
  rows: number;
  subject: Subject;
}

const keyOf = ({ rule, source }: { rule?: string; source?: string }): string => `${rule} ${source}`;

/** Runs the site's message rules as shared CQL. A finding is open for as long as a rule's relation holds its source. */
export class RulesModule implements AnalysisModule<Batch[]> {
  private site!: AnalyzeSite;
  private compiled!: CompiledRules;
  private fillIds!: (messages: Batch) => Batch;
  private unsubscribe: (() => void)[] = [];
  private readonly recent = new RecentMessages();
  private holdings = new Map<string, Holding>();
  /** A row may leave and another come at one instant, so closing waits until the instant is over. */
  private emptied: { readonly at: number; readonly key: string }[] = [];
  private stale: 'tables' | 'findings' | undefined;

  constructor(private readonly context: ModuleContext) {}

  setSite(site: AnalyzeSite): void {
    const { engine, statements } = this.context;
    this.site = site;
    this.compiled = compileRules(site.rules);
    this.fillIds = idFiller(site.message_ids);
    statements.set('rules', this.compiled.statements);
    for (const stop of this.unsubscribe) stop();
    this.unsubscribe = this.compiled.tests.map((test) =>
      engine.subscribe<RuleRow>(test, (change) => this.note(change)),
    );
    this.stale = 'tables';
  }

  prepare(stream: InputStream, batch: Batch): Batch {
    if (stream !== 'messages') return batch;
    const messages = this.fillIds(batch);
    this.recent.add(messages);
    return messages;
  }

  nextDue(now: number): number {
    const { engine, book } = this.context;
    if (this.stale === 'tables') for (const [table, rows] of this.compiled.tables) engine.replace(table, rows);
    if (this.stale && !book.quiet) this.recount(now);
    this.stale = book.quiet ? 'findings' : undefined;
    return Infinity;
  }

  advance(time: number): void {
    this.closeEmptied();
    this.recent.forgetThrough(time);
  }

  /** The engine and the finding book hold the rest. */
  save(): Batch[] {
    return this.recent.batches();
  }

  restore(batches: Batch[]): void {
    for (const batch of batches) this.recent.add(batch);
  }

  private note({ at, sign, row: given }: Change<RuleRow>): void {
    if (this.context.book.quiet) return;
    const row = { ...given, rule: ruleNameOf(given) };
    if (this.emptied.length > 0 && this.emptied[0]!.at < at) this.closeEmptied();
    const key = keyOf(row);
    const holding = this.holdings.get(key);
    if (!holding) return void (sign === '+' && this.open(at, row));
    holding.rows += sign === '+' ? 1 : -1;
    if (holding.rows === 0) this.emptied.push({ at, key });
  }

  private open(time: number, row: RuleRow): void {
    // The relations hold a removed rule until the tables change, an instant later.
    if (!Object.hasOwn(this.site.rules, row.rule)) return;
    const { rule, source } = row;
    const service = this.site.servers.get(source)?.service;
    const subject = { kind: 'message', rule, source, service } as const;
    const description = describeRule(this.site.rules[rule]!, row, time, this.recent.at(time, source));
    this.holdings.set(keyOf(row), { rows: 1, subject });
    this.context.book.raise(time, {
      ...subject,
      affected: service === undefined ? undefined : [source],
      ...description,
    });
  }

  private closeEmptied(): void {
    for (const { at, key } of this.emptied) {
      const holding = this.holdings.get(key);
      if (holding?.rows !== 0) continue;
      this.holdings.delete(key);
      this.context.book.close(at, holding.subject);
    }
    this.emptied = [];
  }

  /** After an edit, a restart or warming, the open findings are made to agree with the relations. */
  private recount(now: number): void {
    const { engine, book } = this.context;
    const open = book.all().filter(({ kind }) => kind === 'message');
    this.holdings = new Map(open.map((subject) => [keyOf(subject), { rows: 0, subject }]));
    for (const test of this.compiled.tests) {
      for (const row of engine.rows<RuleRow>(test)) this.note({ at: now, sign: '+', row });
    }
    this.emptied = [...this.holdings.keys()].map((key) => ({ at: now, key }));
    this.closeEmptied();
  }
}
