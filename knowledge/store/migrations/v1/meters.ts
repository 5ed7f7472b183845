import type { Database } from '../../database.js';
import { required } from '../columns.js';

export async function up(db: Database): Promise<void> {
  await db.schema
    .createTable('meter_days')
    .addColumn('day', 'double precision', required)
    .addColumn('server', 'text', required)
    .addColumn('power', 'text', required)
    .addColumn('readings', 'integer', required)
    .addColumn('total', 'double precision', required)
    .addColumn('lowest', 'double precision', required)
    .addPrimaryKeyConstraint('meter_days_key', ['day', 'server', 'power'])
    .execute();
}
