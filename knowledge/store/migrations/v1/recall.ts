import type { Database } from '../../database.js';
import { primary, required } from '../columns.js';

export async function up(db: Database): Promise<void> {
  await db.schema
    .createTable('results')
    .addColumn('name', 'text', required)
    .addColumn('first', 'double precision', required)
    .addColumn('last', 'double precision', required)
    .addColumn('partition', 'integer', required)
    .addColumn('expires', 'double precision')
    .addColumn('readers', 'text', required)
    .addColumn('changes', 'text', required)
    .addPrimaryKeyConstraint('results_key', ['name', 'last'])
    .execute();
  await db.schema.createIndex('results_by_expiry').on('results').column('expires').execute();
  await db.schema
    .createTable('incidents')
    .addColumn('id', 'text', primary)
    .addColumn('body', 'text', required)
    .execute();
}
