import { evaluate, parseExpression, type Expression } from '../../analyze/cql/expression.js';
import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { formatTime } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Selection, Target } from '../dsl/actions.js';
import { expressionFunctions, findingFields, PLACEHOLDER, placeholdersOf, type serviceFields } from '../dsl/names.js';
import type { Operation } from '../dsl/operation.js';
import type { ParameterValue } from '../dsl/parameters.js';
import { declaredMatches, isReference, type Meaning } from '../dsl/selection.js';
import type { Situation } from '../situation.js';
import type { Task } from '../../knowledge/site/task.js';

export interface Given {
  readonly name: string;
  readonly operation: Operation;
  readonly finding?: Finding;
  readonly parameters: ReadonlyMap<string, { readonly text: string; readonly value: ParameterValue }>;
  /** What `service.…` means. */
  readonly service?: string;
}

const NAMES_A_THING = /^(finding\.(service|server|source|affected|evidence\..*)|service\.name)$/;

const parsed = new WeakMap<Operation, Map<string, Expression>>();

const fitsState = ({ power, traffic, serving }: Selection, { state }: FleetServer): boolean =>
  (power?.includes(state.power) ?? true) &&
  (traffic?.includes(state.traffic) ?? true) &&
  (serving ?? isServing(state)) === isServing(state);

/** What the names in one run of an operation stand for. */
export class Scope {
  readonly #named = new Map<string, readonly FleetServer[]>();
  readonly #meaning: Meaning = {
    group: (word) => this.#named.get(word),
    values: (reference) => [this.resolve(reference) ?? []].flat().map(String),
  };

  constructor(
    private readonly situation: Situation,
    readonly given: Given,
  ) {
    // Conditions describe the fleet before any action. A server in maintenance is in none.
    for (const [name, selection] of Object.entries(given.operation.conditions)) {
      const found = declaredMatches(situation.fleet, selection, this.#meaning);
      this.define(
        name,
        found.filter((server) => !server.state.maintenance && fitsState(selection, server)),
      );
    }
  }

  define(name: string | undefined, servers: readonly FleetServer[]): void {
    if (name !== undefined) this.#named.set(name, servers);
  }

  /** `current` gives a server as the steps so far leave it. */
  select(target: Target, current: (server: FleetServer) => FleetServer): FleetServer[] {
    return declaredMatches(this.situation.fleet, target, this.#meaning)
      .map(current)
      .filter((server) => fitsState(target, server));
  }

  /** A word as written, or the value that it refers to. */
  resolve(word: string): unknown {
    return isReference(word) ? this.#lookup(word.split('.')) : word;
  }

  evaluate(text: string): unknown {
    const known = parsed.get(this.given.operation) ?? new Map<string, Expression>();
    parsed.set(this.given.operation, known);
    if (!known.has(text)) known.set(text, parseExpression(text));
    return evaluate(known.get(text)!, { lookup: (path) => this.#lookup(path), functions: expressionFunctions });
  }

  /** In one pass, so that a value is never read as a placeholder. */
  fill(template: string): string {
    return template.replace(PLACEHOLDER, (_written, name: string) => this.#textOf(name));
  }

  /** An empty name would turn a path or a selector for one thing into one for all. */
  valuesFor(task: Task): Record<string, string> {
    const aim = 'http' in task ? { http: task.http } : task;
    const empty = placeholdersOf(aim).find((name) => NAMES_A_THING.test(name) && this.#textOf(name) === '');
    if (empty !== undefined) throw new UserError(`${empty} has no value, and a task needs it`);
    return Object.fromEntries(placeholdersOf(task).map((name) => [name, this.#textOf(name)]));
  }

  #textOf(name: string): string {
    const [root, field = ''] = name.split('.');
    if (root === 'operation') return this.given.name;
    if (root === 'parameters') return this.given.parameters.get(field)?.text ?? '';
    if (root === 'count') return String(this.#named.get(field)?.length ?? 0);
    const value = this.#lookup(name.split('.')) ?? '';
    if (typeof value === 'number' && /^finding\.(began|time)$/.test(name)) return formatTime(value);
    return Array.isArray(value) ? value.join(', ') : String(value);
  }

  #lookup([root = '', field, key]: readonly string[]): unknown {
    if (field === undefined) return this.#named.get(root);
    const { finding, parameters } = this.given;
    if (root === 'parameters') return parameters.get(field)?.value;
    if (root === 'service') return this.#serviceValues()?.[field as keyof typeof serviceFields] ?? null;
    if (root !== 'finding') return undefined;
    if (field === 'evidence')
      return finding && Object.hasOwn(finding.evidence, key ?? '') ? finding.evidence[key!] : null;
    if (field === 'affected') return finding?.affected ?? (finding?.server === undefined ? [] : [finding.server]);
    return Object.hasOwn(findingFields, field) ? (finding?.[field as keyof typeof findingFields] ?? null) : undefined;
  }

  #serviceValues(): Record<keyof typeof serviceFields, unknown> | undefined {
    const { site, fleet, needs } = this.situation;
    const service = site.services.get(this.given.service ?? '');
    if (!service) return undefined;
    const { name, min_servers, max_servers } = service;
    const { load, peak, needed, wanted } = needs.get(name) ?? {};
    const counts = { servers: fleet.serversOf(name).length, serving: fleet.serving(name).length };
    return { name, min_servers, max_servers, ...counts, load, peak, needed, wanted };
  }
}
