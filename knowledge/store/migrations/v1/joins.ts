import type { Database } from '../../database.js';
import { primary, required } from '../columns.js';

export async function up(db: Database): Promise<void> {
  await db.schema
    .createTable('join_ids')
    .addColumn('id', 'text', primary)
    .addColumn('partition', 'integer', required)
    .addColumn('at', 'double precision', required)
    .addColumn('expires', 'double precision', required)
    .execute();
  await db.schema.createIndex('join_ids_by_expiry').on('join_ids').columns(['partition', 'expires']).execute();
}
