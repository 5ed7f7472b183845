import { UserError } from '../../knowledge/model/user-error.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import { exclusively, type Database } from '../../knowledge/store/database.js';
import { hashSecret, listTokens, newSecret, saveToken } from '../../knowledge/store/tokens.js';

const SHORTEST_TOKEN = 12;

/** Sets the token named `admin` to the given secret. With none given and no token yet, makes one and returns it. */
export async function ensureAdminToken(db: Database, given: string | undefined): Promise<string | undefined> {
  if (given !== undefined && (given.length < SHORTEST_TOKEN || /\s/.test(given))) {
    throw new UserError(
      `HEADROOM_ADMIN_TOKEN is too easy to guess; give at least ${SHORTEST_TOKEN} characters and no spaces.`,
    );
  }
  return exclusively(db, 'tokens', async (transaction) => {
    const tokens = await listTokens(transaction);
    // A secret that was revoked stays revoked, though the environment still holds it.
    if (given ? tokens.some(({ hash }) => hash === hashSecret(given)) : tokens.length > 0) return undefined;
    const secret = given ?? newSecret();
    await saveToken(transaction, { name: 'admin', roles: ['admin'] }, secret);
    await recordAudit(transaction, {
      actor: 'headroom',
      action: 'token.created',
      subject: 'admin',
      reason: given ? 'HEADROOM_ADMIN_TOKEN' : 'the first start',
    });
    return given ? undefined : secret;
  });
}
