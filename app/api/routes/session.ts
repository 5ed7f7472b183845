import { parseCookie } from 'cookie';
import { z } from 'zod';
import { hasRole, type Actor } from '../../../knowledge/model/actor.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import type { Identity } from '../../auth/access.js';
import type { Oidc } from '../../auth/oidc.js';
import type { AppContext } from '../../context.js';
import { defineRoute } from '../route.js';

export interface SessionView {
  readonly actor: Actor | null;
  readonly csrfToken: string | null;
  readonly oidc: boolean;
  readonly demo: boolean;
}

const PENDING_COOKIE = 'headroom-sign-in';

const viewOf = (context: AppContext, identity: Identity | undefined): SessionView => ({
  actor: identity?.actor ?? null,
  csrfToken: identity?.csrfToken ?? null,
  oidc: context.oidc !== undefined,
  demo: context.isDemo,
});

function oidcOf({ oidc }: AppContext): Oidc {
  if (!oidc) throw new UserError('Single sign-on is not set up; start Headroom with --oidc-issuer.', 'missing');
  return oidc;
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/session',
    role: 'anyone',
    summary: 'Who is signed in, and the ways to sign in',
    handle: async ({ context, request }) => viewOf(context, await context.access.identify(request)),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/session',
    role: 'anyone',
    summary: 'Sign in with a token',
    body: z.object({ token: z.string().trim().max(1000) }),
    async handle({ context, body, request, response }) {
      // A form on another site cannot send this type, so it cannot sign a visitor in as someone else.
      if (!request.is('application/json')) throw new UserError('Send the token as application/json.');
      const token = await context.access.findToken(body.token);
      if (!token) throw new UserError('That token is unknown, expired or revoked.', 'unauthenticated');
      if (!hasRole(token, 'viewer'))
        throw new UserError(
          `That token is for programs: ${token.roles.join(' and ')} cannot use the console.`,
          'forbidden',
        );
      const session = { actor: { name: token.name, roles: token.roles }, tokenHash: token.hash };
      return viewOf(context, await context.access.signIn(response, session));
    },
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/session',
    role: 'signed-in',
    summary: 'Sign out',
    handle: ({ context, request, response }) => context.access.signOut(request, response),
  }),
  defineRoute({
    method: 'get',
    path: '/auth/login',
    role: 'anyone',
    summary: 'Begin single sign-on',
    async handle({ context, response }) {
      const { url, pending } = await oidcOf(context).begin();
      response.cookie(PENDING_COOKIE, new URLSearchParams({ ...pending }).toString(), {
        ...context.access.cookieOptions,
        maxAge: 600_000,
      });
      response.redirect(url);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/auth/callback',
    role: 'anyone',
    summary: 'Finish single sign-on',
    async handle({ context, request, response }) {
      const oidc = oidcOf(context);
      const { verifier, state, nonce } = Object.fromEntries(
        new URLSearchParams(parseCookie(request.headers.cookie ?? '')[PENDING_COOKIE]),
      );
      if (!verifier || !state || !nonce)
        throw new UserError('This sign-in was not begun here, or took too long; sign in again.', 'forbidden');
      response.clearCookie(PENDING_COOKIE, context.access.cookieOptions);
      const actor = await oidc.finish(new URL(request.url, context.publicUrl).search, { verifier, state, nonce });
      await context.access.signIn(response, { actor, tokenHash: null });
      response.redirect('/');
    },
  }),
];
