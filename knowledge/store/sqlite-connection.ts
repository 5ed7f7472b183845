import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface StatementResult {
  readonly rows: Record<string, unknown>[];
  readonly numAffectedRows?: bigint;
}

const MOST_PREPARED = 300;

const resultCodes = { busy: 5, ioError: 10, full: 13 };

/** Whether SQLite gave this error, for one of these causes. */
export function isSqliteFault(error: unknown, ...causes: (keyof typeof resultCodes)[]): boolean {
  const { errcode = 0 } = error as { errcode?: number };
  return causes.some((cause) => resultCodes[cause] === (errcode & 0xff));
}

const bindable = (value: unknown): SQLInputValue =>
  typeof value === 'boolean' ? Number(value) : ((value ?? null) as SQLInputValue);

interface Prepared {
  readonly statement: StatementSync;
  readonly reads: boolean;
}

/** One synchronous connection to a SQLite file. */
export class SqliteConnection {
  private readonly database: DatabaseSync;
  private readonly prepared = new Map<string, Prepared>();

  constructor(file: string) {
    this.database = new DatabaseSync(file);
    // FULL syncs the write-ahead log at each commit, so that an acknowledgement survives a power cut.
    this.database.exec(
      'PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864',
    );
  }

  run({ sql, parameters }: Statement): StatementResult {
    // A full disk ends the transaction by itself.
    if (sql === 'rollback' && !this.database.isTransaction) return { rows: [] };
    const { statement, reads } = this.prepare(sql);
    const bound = parameters.map(bindable);
    try {
      if (reads) return { rows: statement.all(...bound) };
      return { rows: [], numAffectedRows: BigInt(statement.run(...bound).changes) };
    } finally {
      // A statement keeps a copy of its parameters until it is given others. This gives it none, and runs nothing.
      if (bound.some((value) => value instanceof Uint8Array)) statement.iterate().return!();
    }
  }

  close(): void {
    this.prepared.clear();
    this.database.close();
  }

  private prepare(sql: string): Prepared {
    let entry = this.prepared.get(sql);
    if (!entry) {
      if (this.prepared.size >= MOST_PREPARED) this.prepared.clear();
      const statement = this.database.prepare(sql);
      this.prepared.set(sql, (entry = { statement, reads: statement.columns().length > 0 }));
    }
    return entry;
  }
}
