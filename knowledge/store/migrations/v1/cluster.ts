import type { Database } from '../../database.js';
import { primary, required } from '../columns.js';

export async function up(db: Database): Promise<void> {
  await db.schema
    .createTable('partitions')
    .addColumn('partition', 'integer', primary)
    .addColumn('epoch', 'integer', required)
    .addColumn('node', 'text')
    .addColumn('since', 'double precision')
    .execute();
  await db.schema
    .createTable('nodes')
    .addColumn('name', 'text', primary)
    .addColumn('seen', 'double precision', required)
    .addColumn('body', 'text', required)
    .execute();
  await db.schema
    .createTable('log_verdicts')
    .addColumn('position', 'bigint', primary)
    .addColumn('partition', 'integer', required)
    .addColumn('topic', 'text')
    .addColumn('size', 'integer')
    .addColumn('checksum', 'double precision')
    .addColumn('data', 'bytea')
    .execute();
  await db.schema.createIndex('log_verdicts_in_order').on('log_verdicts').columns(['partition', 'position']).execute();
}
