import { DAY_MS } from '../model/time.js';
import { inSlices, type Database } from '../store/database.js';
import { joinSmallEntries, type Append, type AppendOutcome, type LogEntry } from './stream-log.js';

const KEY_LIFETIME_MS = DAY_MS;

export interface Claim {
  readonly key: string;
  readonly fingerprint: number;
}

const tables = (db: Database) => db.$extendTables<{ log_keys: Claim & { received: number } }>();

/** Which appends are new, the entries to log for them, and the keys that must commit with those. */
export async function sortOutRepeats(
  db: Database,
  appends: readonly Append[],
): Promise<{ outcomes: AppendOutcome[]; entries: LogEntry[]; claims: Claim[] }> {
  const known = new Map<string, number>();
  for (const keys of inSlices(appends.flatMap(({ once }) => (once ? [once.key] : [])))) {
    const rows = await tables(db)
      .selectFrom('log_keys')
      .select(['key', 'fingerprint'])
      .where('key', 'in', keys)
      .execute();
    for (const { key, fingerprint } of rows) known.set(key, fingerprint);
  }
  const claims: Claim[] = [];
  const outcomes = appends.map(({ once }): AppendOutcome => {
    if (!once) return 'logged';
    if (known.has(once.key)) return known.get(once.key) === once.fingerprint ? 'repeated' : 'key-reused';
    known.set(once.key, once.fingerprint);
    claims.push(once);
    return 'logged';
  });
  const entries = joinSmallEntries(
    appends.filter((_, index) => outcomes[index] === 'logged').map(({ entry }) => entry),
  );
  return { outcomes, entries, claims };
}

export async function claimKeys(db: Database, claims: readonly Claim[], received: number): Promise<void> {
  for (const slice of inSlices(claims.map((claim) => ({ ...claim, received }))))
    await tables(db).insertInto('log_keys').values(slice).execute();
}

export async function forgetKeys(db: Database, keys: readonly string[]): Promise<void> {
  for (const slice of inSlices(keys)) await tables(db).deleteFrom('log_keys').where('key', 'in', slice).execute();
}

/** In pieces, so that the first trim after a long stop does not hold up intake. */
export async function forgetExpiredKeys(db: Database, now: number): Promise<void> {
  const expired = tables(db)
    .selectFrom('log_keys')
    .select('key')
    .where('received', '<', now - KEY_LIFETIME_MS)
    .limit(10_000);
  while ((await tables(db).deleteFrom('log_keys').where('key', 'in', expired).executeTakeFirst()).numDeletedRows > 0);
}
