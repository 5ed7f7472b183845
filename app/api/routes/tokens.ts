import { z } from 'zod';
import { roles, type Role } from '../../../knowledge/model/actor.js';
import { formatTime } from '../../../knowledge/model/format.js';
import { DAY_MS } from '../../../knowledge/model/time.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { positiveDuration } from '../../../knowledge/site/quantities.js';
import { recordAudit } from '../../../knowledge/store/audit.js';
import { exclusively } from '../../../knowledge/store/database.js';
import {
  isUsable,
  listTokens,
  newSecret,
  revokeToken,
  saveToken,
  type Token,
} from '../../../knowledge/store/tokens.js';
import { defineRoute, type Page } from '../route.js';

export interface TokenView {
  readonly name: string;
  readonly roles: readonly Role[];
  readonly state: 'active' | 'expired' | 'revoked';
  readonly created: string;
  readonly expires: string | null;
}

/** The only time that the secret is shown. */
export interface NewTokenView extends TokenView {
  readonly token: string;
}

const viewOf = (token: Token): TokenView => ({
  name: token.name,
  roles: token.roles,
  state: isUsable(token, Date.now()) ? 'active' : token.revoked === null ? 'expired' : 'revoked',
  created: formatTime(token.created),
  expires: token.expires === null ? null : formatTime(token.expires),
});

const LONGEST_LIFE_MS = 3660 * DAY_MS;

const tokenName = z
  .string()
  .regex(/^\w[\w.@-]{0,63}$/, 'use up to 64 letters, digits and _ . @ -')
  .refine((name) => name !== 'headroom', 'that name is what the audit trail calls Headroom itself');

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/tokens',
    role: 'admin',
    summary: 'List the tokens',
    handle: async ({ context }): Promise<Page<TokenView>> => ({
      items: (await listTokens(context.db)).map(viewOf),
      next: null,
    }),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/tokens',
    role: 'admin',
    summary: 'Make a token; its secret is shown once',
    body: z.strictObject({
      name: tokenName,
      roles: z.array(z.enum(roles)).min(1),
      expires_in: positiveDuration
        .refine((ms) => ms <= LONGEST_LIFE_MS, 'give ten years at most, or none for a token that never expires')
        .optional(),
    }),
    async handle({ context, actor, body, response }): Promise<NewTokenView> {
      const token = newSecret();
      const saved = await exclusively(context.db, 'tokens', async (db) => {
        const named = async (): Promise<Token | undefined> =>
          (await listTokens(db)).find(({ name }) => name === body.name);
        const earlier = await named();
        if (earlier && isUsable(earlier, Date.now()))
          throw new UserError(`The token "${body.name}" exists; revoke it first, or choose another name.`, 'conflict');
        await saveToken(db, body, token, body.expires_in ? Date.now() + body.expires_in : null);
        await recordAudit(db, {
          actor: actor.name,
          action: 'token.created',
          subject: body.name,
          detail: { roles: body.roles },
        });
        return (await named())!;
      });
      context.access.tokensChanged();
      response.status(201);
      return { ...viewOf(saved), token };
    },
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/tokens/:name',
    role: 'admin',
    summary: 'Revoke a token, and end its sessions',
    async handle({ context, actor, params }) {
      await exclusively(context.db, 'tokens', async (db) => {
        await revokeToken(db, params.name);
        await recordAudit(db, { actor: actor.name, action: 'token.revoked', subject: params.name });
      });
      context.access.tokensChanged();
    },
  }),
];
