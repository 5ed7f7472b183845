import { CompiledQuery, PostgresDialect, PostgresDriver, PostgresQueryCompiler } from 'kysely';
import type { DatabaseConnection, Dialect, TransactionSettings } from 'kysely';
import pg from 'pg';
import { sessionNameOf, type Tenure } from './partitions.js';

/** A node that is paused inside a transaction holds its locks no longer than this. */
const IDLE_TRANSACTION_MS = 10_000;

// Counts, ids and positions all fit a double.
pg.types.setTypeParser(pg.types.builtins.INT8, Number);

/** Takes the values that SQLite takes. PostgreSQL's text cannot hold a NUL. */
class PortableCompiler extends PostgresQueryCompiler {
  protected override addParameter(value: unknown): void {
    super.addParameter(
      typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : typeof value === 'boolean' ? Number(value) : value,
    );
  }
}

/** Each transaction first locks its partition's epoch, so a former owner commits nothing after the takeover. */
class FencedDriver extends PostgresDriver {
  constructor(
    pool: pg.Pool,
    private readonly tenure: Tenure,
  ) {
    super({ pool });
  }

  override async beginTransaction(connection: DatabaseConnection, settings: TransactionSettings): Promise<void> {
    const { partition, epoch } = this.tenure;
    await super.beginTransaction(connection, settings);
    try {
      const check = 'select 1 from partitions where partition = $1 and epoch = $2 for share';
      const { rows } = await connection.executeQuery(CompiledQuery.raw(check, [partition, epoch]));
      if (rows.length === 0) throw new Error(`Partition ${partition} has passed to another owner.`);
    } catch (error) {
      await connection.executeQuery(CompiledQuery.raw('rollback'));
      throw error;
    }
  }
}

export function postgresDialect(url: string, tenure: Tenure | undefined): Dialect {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: tenure ? sessionNameOf(tenure.partition) : 'headroom',
    max: tenure ? 2 : 10,
    connectionTimeoutMillis: 10_000,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
  });
  // A connection that breaks fails its query, if it has one, and the pool replaces it.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return Object.assign(new PostgresDialect({ pool }), {
    createDriver: () => (tenure ? new FencedDriver(pool, tenure) : new PostgresDriver({ pool })),
    createQueryCompiler: () => new PortableCompiler(),
  });
}
