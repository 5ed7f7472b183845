import Libsql from 'libsql';

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface StatementResult {
  readonly rows: Record<string, unknown>[];
  readonly numAffectedRows?: bigint;
}

const MOST_PREPARED = 300;

// libsql aborts the process on a parameter of any other type.
function bindable(value: unknown): unknown {
  if (typeof value === 'boolean') return Number(value);
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  if (value === null || value === undefined) return null;
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'number') return value;
  throw new TypeError(`The store takes text, numbers and bytes, not ${typeof value}.`);
}

/** One synchronous connection to a SQLite file. */
export class SqliteConnection {
  private readonly database: Libsql.Database;
  private readonly prepared = new Map<string, { statement: Libsql.Statement; reads: boolean }>();

  constructor(file: string) {
    this.database = new Libsql(file);
    // FULL syncs the write-ahead log at each commit, so that an acknowledgement survives a power cut.
    this.database.exec(
      'PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864',
    );
  }

  run({ sql, parameters }: Statement): StatementResult {
    // A full disk ends the transaction by itself.
    if (sql === 'rollback' && !this.database.inTransaction) return { rows: [] };
    const { statement, reads } = this.prepare(sql);
    const bound = parameters.map(bindable);
    try {
      if (!reads) return { rows: [], numAffectedRows: BigInt(statement.run(bound).changes) };
      const rows = statement.all(bound) as Record<string, unknown>[];
      for (const row of rows) {
        for (const name in row) if (row[name] instanceof ArrayBuffer) row[name] = new Uint8Array(row[name]);
      }
      return { rows };
    } catch (error) {
      this.prepared.delete(sql);
      throw error;
    }
  }

  close(): void {
    this.prepared.clear();
    this.database.close();
  }

  private prepare(sql: string): { statement: Libsql.Statement; reads: boolean } {
    let entry = this.prepared.get(sql);
    if (!entry) {
      if (this.prepared.size >= MOST_PREPARED) this.prepared.clear();
      const statement = this.database.prepare(sql);
      this.prepared.set(sql, (entry = { statement, reads: statement.reader }));
    }
    return entry;
  }
}
