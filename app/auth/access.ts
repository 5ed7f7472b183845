import { timingSafeEqual } from 'node:crypto';
import { parseCookie } from 'cookie';
import type { CookieOptions, Request, Response } from 'express';
import type { Actor } from '../../knowledge/model/actor.js';
import { hashId } from '../../knowledge/model/hash.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import type { Database } from '../../knowledge/store/database.js';
import {
  endSession,
  findSession,
  hashSecret,
  isUsable,
  listTokens,
  startSession,
  type Session,
  type Token,
} from '../../knowledge/store/tokens.js';

const SESSION_MS = 12 * HOUR_MS;
/** How long another node may still honour a revoked token. */
const TOKEN_CACHE_MS = 2000;

export interface Identity {
  readonly actor: Actor;
  /** Set for a session: a request that changes anything must repeat it in `X-CSRF-Token`. */
  readonly csrfToken?: string;
}

const csrfTokenOf = (sessionSecret: string): string => hashSecret(`csrf ${sessionSecret}`);

export function hasCsrfToken(request: Request, expected: string): boolean {
  const digest = (text: string): Buffer => Buffer.from(hashSecret(text));
  return timingSafeEqual(digest(request.get('x-csrf-token') ?? ''), digest(expected));
}

/** Finds out who is asking, from a bearer token or a session cookie. */
export class Access {
  readonly cookieOptions: CookieOptions;
  private readonly cookieName: string;
  private tokens?: { readonly read: number; readonly byHash: Promise<Map<string, Token>> };

  constructor(
    private readonly db: Database,
    publicUrl: string,
  ) {
    // Cookies ignore ports, and two Headrooms may share a host.
    this.cookieName = `headroom-${hashId(publicUrl).slice(0, 8)}`;
    this.cookieOptions = { httpOnly: true, sameSite: 'lax', secure: publicUrl.startsWith('https:'), path: '/' };
  }

  async identify(request: Request): Promise<Identity | undefined> {
    const { authorization } = request.headers;
    if (authorization !== undefined) {
      const token = await this.findToken(/^Bearer +(\S+)/i.exec(authorization)?.[1] ?? '');
      return token && { actor: { name: token.name, roles: token.roles } };
    }
    const secret = this.sessionSecret(request);
    const session = secret ? await findSession(this.db, secret) : undefined;
    if (!secret || !session || (session.tokenHash && !(await this.tokenWithHash(session.tokenHash)))) return undefined;
    return { actor: session.actor, csrfToken: csrfTokenOf(secret) };
  }

  findToken(secret: string): Promise<Token | undefined> {
    return this.tokenWithHash(hashSecret(secret));
  }

  tokensChanged(): void {
    this.tokens = undefined;
  }

  async signIn(response: Response, session: Session): Promise<Identity> {
    const { actor } = session;
    const secret = await startSession(this.db, session, Date.now() + SESSION_MS);
    await recordAudit(this.db, {
      actor: actor.name,
      action: 'session.started',
      subject: actor.name,
      detail: { roles: actor.roles },
    });
    response.cookie(this.cookieName, secret, { ...this.cookieOptions, maxAge: SESSION_MS });
    return { actor, csrfToken: csrfTokenOf(secret) };
  }

  async signOut(request: Request, response: Response): Promise<void> {
    await endSession(this.db, this.sessionSecret(request) ?? '');
    response.clearCookie(this.cookieName, this.cookieOptions);
  }

  private sessionSecret(request: Request): string | undefined {
    return parseCookie(request.headers.cookie ?? '')[this.cookieName];
  }

  private async tokenWithHash(hash: string): Promise<Token | undefined> {
    const now = Date.now();
    if (!this.tokens || Math.abs(now - this.tokens.read) > TOKEN_CACHE_MS) {
      this.tokens = {
        read: now,
        byHash: listTokens(this.db).then((all) => new Map(all.map((token) => [token.hash, token]))),
      };
    }
    const token = (await this.tokens.byHash).get(hash);
    return token && isUsable(token, now) ? token : undefined;
  }
}
