import { inputStreams } from '../knowledge/model/streams.js';
import { CqlError, type Engine, type RegisterOptions } from './cql/index.js';
import { parseStatements } from './cql/language/parse.js';
import { namesUsedIn } from './syntax-nodes.js';

/** Declares the streams that anyone can send. */
export function streamDeclarations(): Record<string, string> {
  const typeOf = (column: string, kind: string): string =>
    column === 'time' ? 'TIMESTAMP' : kind === 'text' ? 'VARCHAR' : 'DOUBLE';
  return Object.fromEntries(
    Object.entries(inputStreams).map(([name, { columns }]) => {
      const declared = Object.entries(columns).map(([column, kind]) => `${column} ${typeOf(column, kind)}`);
      return [name, `REGISTER STREAM ${name} (${declared.join(', ')});`];
    }),
  );
}

export interface Unit {
  /** Who generated it, such as `capacity`, or `site` for a user's file. */
  readonly owner: string;
  /** The name that it registers, or the path of the file. */
  readonly key: string;
  readonly text: string;
  readonly names: readonly string[];
  /** In lower case. */
  readonly reads: readonly string[];
}

function unitOf(owner: string, key: string, text: string, names: readonly string[]): Unit {
  let reads: string[] | undefined;
  return {
    owner,
    key,
    text,
    names,
    // It takes a second parse, and is seldom asked for.
    get reads() {
      return (reads ??= namesUsedIn(parseStatements({ text })));
    },
  };
}

type Texts = Readonly<Record<string, string>>;

/** Keeps an engine's statements in step with a changing site. What has not changed keeps its state. */
export class Statements {
  private units: Unit[] = [];

  constructor(private readonly engine: Engine) {}

  list(): readonly Unit[] {
    return this.units;
  }

  /**
   * Makes these texts, by key, the owner's statements. Whatever reads a changed one is dropped too, with its
   * subscriptions, and starts afresh at its owner's next call.
   */
  set(owner: string, texts: Texts): void {
    const [fault] = this.trySet(owner, texts, () => ({}));
    if (fault) throw fault;
  }

  /** The same, but texts with faults are left out, and the faults returned. Texts may read each other in any order. */
  trySet(owner: string, texts: Texts, optionsOf: (key: string) => RegisterOptions): CqlError[] {
    this.drop((unit) => unit.owner === owner && texts[unit.key] !== unit.text);
    const held = new Set(this.units.filter((unit) => unit.owner === owner).map(({ key }) => key));
    for (let left = Object.keys(texts).filter((key) => !held.has(key)); ;) {
      const faults = new Map<string, CqlError>();
      for (const key of left) {
        try {
          const text = texts[key]!;
          const names = this.engine.register(text, optionsOf(key)).map(({ name }) => name);
          this.units.push(unitOf(owner, key, text, names));
        } catch (error) {
          if (!(error instanceof CqlError)) throw error;
          faults.set(key, error);
        }
      }
      if (faults.size === left.length) return [...faults.values()];
      left = [...faults.keys()];
    }
  }

  private drop(isStale: (unit: Unit) => boolean): void {
    const gone = new Set<string>();
    this.units = this.units.filter((unit) => {
      if (!isStale(unit) && (gone.size === 0 || !unit.reads.some((name) => gone.has(name)))) return true;
      for (const name of unit.names) gone.add(name.toLowerCase());
      return false;
    });
    if (gone.size > 0) this.engine.unregister(...gone);
  }
}
