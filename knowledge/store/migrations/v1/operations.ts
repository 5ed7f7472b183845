import type { Database } from '../../database.js';
import { numberedTable, primary, required } from '../columns.js';

async function createPlans(db: Database): Promise<void> {
  await db.schema
    .createTable('plans')
    .addColumn('id', 'text', primary)
    .addColumn('operation', 'text', required)
    .addColumn('finding', 'text')
    .addColumn('created', 'double precision', required)
    .addColumn('body', 'text', required)
    .execute();
  await db.schema.createIndex('plans_by_time').on('plans').columns(['created', 'id']).execute();
  await db.schema.createIndex('plans_by_finding').on('plans').column('finding').execute();
  // Apart from the plan, which is large and never changes.
  await db.schema
    .createTable('plan_statuses')
    .addColumn('plan', 'text', primary)
    .addColumn('state', 'text', required)
    .addColumn('body', 'text', required)
    .execute();
  await db.schema.createIndex('plan_statuses_by_state').on('plan_statuses').column('state').execute();
  await db.schema
    .createTable('plan_services')
    .addColumn('service', 'text', required)
    .addColumn('plan', 'text', required)
    .addPrimaryKeyConstraint('plan_services_key', ['service', 'plan'])
    .execute();
  await db.schema
    .createTable('step_progress')
    .addColumn('plan', 'text', required)
    .addColumn('direction', 'text', required)
    .addColumn('step', 'integer', required)
    .addColumn('body', 'text', required)
    .addPrimaryKeyConstraint('step_progress_key', ['plan', 'direction', 'step'])
    .execute();
}

async function createServers(db: Database): Promise<void> {
  await db.schema
    .createTable('server_states')
    .addColumn('name', 'text', primary)
    .addColumn('revision', 'double precision', required)
    .addColumn('body', 'text')
    .execute();
  await db.schema.createIndex('server_states_by_revision').on('server_states').column('revision').execute();
  for (const table of ['server_history', 'server_changes']) {
    await numberedTable(db, table)
      .addColumn('time', 'double precision', required)
      .addColumn('server', 'text', required)
      .addColumn('body', 'text', required)
      .execute();
    await db.schema.createIndex(`${table}_by_server`).on(table).columns(['server', 'id']).execute();
    await db.schema.createIndex(`${table}_by_time`).on(table).column('time').execute();
  }
}

export async function up(db: Database): Promise<void> {
  await createPlans(db);
  await createServers(db);
  for (const shelf of [
    'controls',
    'plan_requests',
    'pursuits',
    'timers',
    'pools',
    'inactions',
    'strikes',
    'setbacks',
    'leases',
  ]) {
    await db.schema.createTable(shelf).addColumn('key', 'text', primary).addColumn('body', 'text', required).execute();
  }
}
