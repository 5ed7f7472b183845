import { setImmediate as nextTurn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import {
  CompiledQuery,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  type QueryResult,
} from 'kysely';
import { builtFile } from '../model/built-file.js';
import { callThread } from '../model/thread-calls.js';
import { SqliteConnection, type Statement, type StatementResult } from './sqlite-connection.js';

interface Runner {
  run(statement: Statement): Promise<StatementResult>;
  close(): Promise<void>;
}

function inThisThread(file: string): Runner {
  const connection = new SqliteConnection(file);
  return {
    async run(statement) {
      // Or a long run of statements would keep the thread's timers and messages waiting.
      await nextTurn();
      return connection.run(statement);
    },
    close: async () => connection.close(),
  };
}

function inOwnThread(file: string): Runner {
  const worker = new Worker(builtFile('knowledge/store/sqlite-thread.js'), {
    workerData: file,
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  });
  const call = callThread<Statement | 'close', StatementResult>(worker);
  return {
    run: call,
    async close() {
      await call('close').finally(() => worker.terminate());
    },
  };
}

function sqliteDriver(runner: Runner): Driver {
  const connection: DatabaseConnection = {
    executeQuery: <Row>({ sql, parameters }: CompiledQuery) =>
      runner.run({ sql, parameters }) as Promise<QueryResult<Row>>,
    streamQuery() {
      throw new Error('Read the store in pages.');
    },
  };
  const command = (sql: string) => async (): Promise<void> =>
    void (await connection.executeQuery(CompiledQuery.raw(sql)));
  let free = Promise.resolve();
  let release = (): void => {};
  return {
    init: async () => {},
    acquireConnection() {
      const earlier = free;
      const mine = Promise.withResolvers<void>();
      free = mine.promise;
      return earlier.then(() => ((release = mine.resolve), connection));
    },
    releaseConnection: async () => release(),
    // Taking the write lock first means that a transaction never fails halfway for want of it.
    beginTransaction: command('begin immediate'),
    commitTransaction: command('commit'),
    rollbackTransaction: command('rollback'),
    destroy: () => free.then(() => runner.close()),
  };
}

class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }

  /** The driver queues them itself, so that it closes only after those that wait. */
  override get supportsMultipleConnections(): boolean {
    return true;
  }
}

export function sqliteDialect(file: string, ownThread: boolean): Dialect {
  return {
    createDriver: () => sqliteDriver(ownThread ? inOwnThread(file) : inThisThread(file)),
    createAdapter: () => new TransactionalAdapter(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  };
}
