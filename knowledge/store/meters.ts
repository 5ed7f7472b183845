import { sql } from 'kysely';
import { DAY_MS } from '../model/time.js';
import { inSlices, type Database } from './database.js';

/** One server's meter readings on one UTC day, while it was on or while it was off. */
export interface MeterDay {
  readonly day: number;
  readonly server: string;
  readonly power: 'on' | 'off';
  readonly readings: number;
  /** The sum and the least of the readings, in watts. */
  readonly total: number;
  readonly lowest: number;
}

const tables = (db: Database) => db.$extendTables<{ meter_days: MeterDay }>();
const dayOf = (time: number): number => Math.floor(time / DAY_MS) * DAY_MS;

/** At most one reading for each server. */
export async function saveMeterReadings(
  db: Database,
  time: number,
  readings: readonly { readonly server: string; readonly power: 'on' | 'off'; readonly watts: number }[],
): Promise<void> {
  const rows = readings.map(({ watts, ...key }) => ({
    ...key,
    day: dayOf(time),
    readings: 1,
    total: watts,
    lowest: watts,
  }));
  for (const slice of inSlices(rows)) {
    await tables(db)
      .insertInto('meter_days')
      .values(slice)
      .onConflict((conflict) =>
        conflict.columns(['day', 'server', 'power']).doUpdateSet({
          readings: sql`meter_days.readings + 1`,
          total: sql`meter_days.total + excluded.total`,
          lowest: sql`case when excluded.lowest < meter_days.lowest then excluded.lowest else meter_days.lowest end`,
        }),
      )
      .execute();
  }
}

/** The days that overlap [from, to). */
export const readMeterDays = (db: Database, from: number, to: number): Promise<MeterDay[]> =>
  tables(db).selectFrom('meter_days').selectAll().where('day', '>=', dayOf(from)).where('day', '<', to).execute();

export async function forgetMeterDaysBefore(db: Database, time: number): Promise<void> {
  await tables(db).deleteFrom('meter_days').where('day', '<', dayOf(time)).execute();
}
