import { hash, randomBytes } from 'node:crypto';
import type { Actor, Role } from '../model/actor.js';
import { UserError } from '../model/user-error.js';
import type { Database } from './database.js';

type Tables = {
  tokens: {
    name: string;
    hash: string;
    roles: string;
    created: number;
    expires: number | null;
    revoked: number | null;
  };
  sessions: { hash: string; actor: string; token_hash: string | null; expires: number };
};

const tables = (db: Database) => db.$extendTables<Tables>();

/** Only the hash of a token is kept. */
export interface Token extends Actor {
  readonly hash: string;
  readonly created: number;
  readonly expires: number | null;
  readonly revoked: number | null;
}

export interface Session {
  readonly actor: Actor;
  /** The session ends when the token that began it does. */
  readonly tokenHash: string | null;
}

export const newSecret = (): string => `hr_${randomBytes(24).toString('base64url')}`;
export const hashSecret = (secret: string): string => hash('sha256', secret);
export const isUsable = (token: Token, now: number): boolean =>
  token.revoked === null && (token.expires ?? Infinity) > now;

export async function listTokens(db: Database): Promise<Token[]> {
  const rows = await tables(db).selectFrom('tokens').selectAll().orderBy('name').execute();
  return rows.map((row) => ({ ...row, roles: row.roles.split(',') as Role[] }));
}

/** Adds a token, or gives a name a new secret. */
export async function saveToken(
  db: Database,
  { name, roles }: Actor,
  secret: string,
  expires: number | null = null,
): Promise<void> {
  const row = { hash: hashSecret(secret), roles: roles.join(','), created: Date.now(), expires, revoked: null };
  await tables(db)
    .insertInto('tokens')
    .values({ name, ...row })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
}

export async function revokeToken(db: Database, name: string): Promise<void> {
  const { numUpdatedRows } = await tables(db)
    .updateTable('tokens')
    .set({ revoked: Date.now() })
    .where('name', '=', name)
    .where('revoked', 'is', null)
    .executeTakeFirst();
  if (numUpdatedRows === 0n) throw new UserError(`There is no token "${name}" in use.`, 'missing');
}

export async function startSession(db: Database, { actor, tokenHash }: Session, expires: number): Promise<string> {
  const secret = newSecret();
  await tables(db).deleteFrom('sessions').where('expires', '<', Date.now()).execute();
  const row = { hash: hashSecret(secret), actor: JSON.stringify(actor), token_hash: tokenHash, expires };
  await tables(db).insertInto('sessions').values(row).execute();
  return secret;
}

export async function findSession(db: Database, secret: string): Promise<Session | undefined> {
  const row = await tables(db)
    .selectFrom('sessions')
    .selectAll()
    .where('hash', '=', hashSecret(secret))
    .where('expires', '>', Date.now())
    .executeTakeFirst();
  return row && { actor: JSON.parse(row.actor), tokenHash: row.token_hash };
}

export async function endSession(db: Database, secret: string): Promise<void> {
  await tables(db).deleteFrom('sessions').where('hash', '=', hashSecret(secret)).execute();
}
