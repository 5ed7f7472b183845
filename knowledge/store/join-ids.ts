import { hash } from 'node:crypto';
import { sql } from 'kysely';
import {
  isGranted,
  type Claim,
  type Grant,
  type IdRegistry,
  type Verdict,
} from '../../analyze/cql/id-join/registry.js';
import { inSlices, isSqlite, type Database } from './database.js';

const IDS_A_STATEMENT = 20_000;
const EXPIRE_EVERY_MS = 10_000;
/** A replay from a checkpoint must find the ids that it found the first time. */
const KEPT_FOR_REPLAY_MS = 600_000;

/** Another partition stored one of the ids first, as it may while a stream moves between them. */
export class LostClaim extends Error {}

/** 132 bits, whatever the length and the characters of a user's id. */
const keyOf = (id: string): string => hash('sha256', id, 'base64').slice(0, 22);

/**
 * One partition's use of the id registry. Claims are judged in batches, and `write` stores those granted in the
 * transaction that stores their rows: so no crash can leave an id without its row, or a row without its id.
 */
export class JoinIds implements IdRegistry {
  /** While set, results are dropped as stored already; so a claim that the store lacks must wait. */
  isReplaying = false;
  private readonly unwritten = new Map<string, Grant>();
  private expiredAt = -Infinity;

  constructor(
    private readonly db: Database,
    private readonly partition: number,
  ) {}

  async claim(claims: readonly Claim[]): Promise<Verdict[]> {
    const { unwritten } = this;
    const keys = new Map<string, string>();
    for (const { id, unless = [] } of claims)
      for (const each of [id, ...unless]) if (!keys.has(each)) keys.set(each, keyOf(each));
    const stored = await this.read([...keys.values()].filter((key) => !unwritten.has(key)));
    const grantOf = (id: string): Grant | undefined => unwritten.get(keys.get(id)!) ?? stored.get(keys.get(id)!);
    return claims.map((claim) => {
      if (!isGranted(claim, grantOf)) return false;
      if (grantOf(claim.id)?.at === claim.at) return true;
      if (this.isReplaying) return undefined;
      unwritten.set(keys.get(claim.id)!, claim);
      return true;
    });
  }

  /** Call it in a transaction, and `clear` once that has committed. It also drops ids that had expired by `time`. */
  async write(db: Database, time: number): Promise<void> {
    // In one order, so that two partitions cannot deadlock.
    for (const keys of inSlices([...this.unwritten.keys()].sort(), IDS_A_STATEMENT)) {
      const grants = keys.map((key) => this.unwritten.get(key)!);
      const rows = isSqlite(db)
        ? sql`select value ->> 0 as id, value ->> 1 as at, value ->> 2 as expires
            from json_each(${JSON.stringify(grants.map(({ at, expires }, index) => [keys[index], at, expires]))})`
        : sql`select * from unnest(${keys}::text[], ${grants.map(({ at }) => at)}::float8[],
            ${grants.map(({ expires }) => expires)}::float8[]) as given (id, at, expires)`;
      const { numAffectedRows } = await sql`insert into join_ids (id, at, expires, partition)
        select id, at, expires, ${sql.lit(this.partition)} from (${rows}) as granted where true
        on conflict (id) do update set at = excluded.at, expires = excluded.expires, partition = excluded.partition
        where join_ids.expires < excluded.at or (join_ids.at = excluded.at and join_ids.partition = excluded.partition)`.execute(
        db,
      );
      if (Number(numAffectedRows) < keys.length) throw new LostClaim('Another partition has joined the same id.');
    }
    if (Math.abs(time - this.expiredAt) >= EXPIRE_EVERY_MS) await this.expire(db, time);
  }

  clear(): void {
    this.unwritten.clear();
  }

  private async read(keys: readonly string[]): Promise<Map<string, Grant>> {
    const { db } = this;
    const grants = new Map<string, Grant>();
    for (const slice of inSlices(keys, IDS_A_STATEMENT)) {
      const isWanted = isSqlite(db)
        ? sql`id in (select value from json_each(${JSON.stringify(slice)}))`
        : sql`id = any(${slice}::text[])`;
      const { rows } = await sql<Grant & { id: string; partition: number }>`
        select id, partition, at, expires from join_ids where ${isWanted}`.execute(db);
      // What another partition claimed is never a replay of this one's, whatever its instant.
      for (const { id, partition, at, expires } of rows)
        grants.set(id, { at: partition === this.partition ? at : -Infinity, expires });
    }
    return grants;
  }

  /** A piece at a time, so that the transaction stays short; yet more than it adds. */
  private async expire(db: Database, time: number): Promise<void> {
    const most = IDS_A_STATEMENT + this.unwritten.size;
    const { numAffectedRows } = await sql`delete from join_ids where id in (
      select id from join_ids where partition = ${this.partition} and expires < ${time - KEPT_FOR_REPLAY_MS} limit ${most}
    ) and expires < ${time - KEPT_FOR_REPLAY_MS}`.execute(db);
    if (Number(numAffectedRows) < most) this.expiredAt = time;
  }
}
