import { sql } from 'kysely';
import { isSqlite, type Database } from '../../database.js';
import { numberedTable, primary, required } from '../columns.js';

async function createAudit(db: Database): Promise<void> {
  await numberedTable(db, 'audit')
    .addColumn('time', 'double precision', required)
    .addColumn('actor', 'text', required)
    .addColumn('action', 'text', required)
    .addColumn('subject', 'text', required)
    .addColumn('reason', 'text')
    .addColumn('detail', 'text')
    .execute();
  await db.schema.createIndex('audit_by_subject').on('audit').columns(['subject', 'id']).execute();
  const refusal = `'the audit trail is append-only'`;
  const statements = isSqlite(db)
    ? ['update', 'delete'].map(
        (verb) => `create trigger audit_no_${verb} before ${verb} on audit begin select raise(abort, ${refusal}); end`,
      )
    : [
        `create function audit_refuse() returns trigger language plpgsql as $$ begin raise exception ${refusal}; end $$`,
        'create trigger audit_no_change before update or delete or truncate on audit execute function audit_refuse()',
      ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

async function createAccess(db: Database): Promise<void> {
  await db.schema
    .createTable('tokens')
    .addColumn('name', 'text', primary)
    .addColumn('hash', 'text', required)
    .addColumn('roles', 'text', required)
    .addColumn('created', 'double precision', required)
    .addColumn('expires', 'double precision')
    .addColumn('revoked', 'double precision')
    .execute();
  await db.schema
    .createTable('sessions')
    .addColumn('hash', 'text', primary)
    .addColumn('actor', 'text', required)
    .addColumn('token_hash', 'text')
    .addColumn('expires', 'double precision', required)
    .execute();
}

async function createAnalysis(db: Database): Promise<void> {
  await db.schema
    .createTable('findings')
    .addColumn('id', 'text', primary)
    .addColumn('state', 'text', required)
    .addColumn('kind', 'text', required)
    .addColumn('service', 'text')
    .addColumn('owner', 'text', required)
    .addColumn('opened', 'double precision', required)
    .addColumn('closed', 'double precision')
    .addColumn('body', 'text', required)
    .addColumn('acknowledged_by', 'text')
    .addColumn('silenced_until', 'double precision')
    .execute();
  await db.schema.createIndex('findings_by_time').on('findings').columns(['opened', 'id']).execute();
  await db.schema.createIndex('findings_by_state').on('findings').columns(['state', 'opened']).execute();
  await db.schema.createIndex('findings_by_service').on('findings').columns(['service', 'opened']).execute();
  await numberedTable(db, 'outbox').addColumn('topic', 'text', required).addColumn('body', 'text', required).execute();
  await db.schema
    .createTable('needs')
    .addColumn('service', 'text', primary)
    .addColumn('body', 'text', required)
    .execute();
  await db.schema
    .createTable('snapshots')
    .addColumn('name', 'text', primary)
    .addColumn('time', 'double precision', required)
    .addColumn('data', 'bytea', required)
    .execute();
  await db.schema
    .createTable('checkpoints')
    .addColumn('reader', 'text', required)
    .addColumn('piece', 'integer', required)
    .addColumn('data', 'bytea', required)
    .addPrimaryKeyConstraint('checkpoints_in_order', ['reader', 'piece'])
    .execute();
  // The pieces are compressed already, and PostgreSQL's own compression is slow.
  if (!isSqlite(db)) await sql`alter table checkpoints alter data set storage external`.execute(db);
}

async function createLogAndHistory(db: Database): Promise<void> {
  await numberedTable(db, 'log')
    .addColumn('partition', 'integer', required)
    .addColumn('received', 'double precision', required)
    .addColumn('topic', 'text', required)
    .addColumn('size', 'integer', required)
    .addColumn('data', 'bytea', required)
    .execute();
  if (!isSqlite(db)) await db.schema.createIndex('log_in_order').on('log').columns(['partition', 'id']).execute();
  await db.schema
    .createTable('log_keys')
    .addColumn('key', 'text', primary)
    .addColumn('fingerprint', 'double precision', required)
    .addColumn('received', 'double precision', required)
    .modifyEnd(sql.raw(isSqlite(db) ? 'without rowid' : ''))
    .execute();
  await db.schema.createIndex('log_keys_by_time').on('log_keys').column('received').execute();
  await db.schema
    .createTable('cursors')
    .addColumn('name', 'text', primary)
    .addColumn('position', 'double precision', required)
    .execute();
  await numberedTable(db, 'chunks')
    .addColumn('stream', 'text', required)
    .addColumn('tier', 'text', required)
    .addColumn('shard', 'integer', required)
    .addColumn('first', 'double precision', required)
    .addColumn('last', 'double precision', required)
    .addColumn('rows', 'integer', required)
    .addColumn('written', 'double precision', required)
    .addColumn('data', 'bytea', required)
    .execute();
  await db.schema
    .createIndex('chunks_by_time')
    .on('chunks')
    .columns(['stream', 'tier', 'shard', 'last', 'first', 'rows', 'written'])
    .execute();
}

export async function up(db: Database): Promise<void> {
  for (const create of [createAudit, createAccess, createAnalysis, createLogAndHistory]) await create(db);
}
