import type * as OpenId from 'openid-client';
import type { Actor, Role } from '../../knowledge/model/actor.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';

export interface OidcSettings {
  readonly issuer: string;
  readonly clientId: string;
  readonly clientSecret?: string;
  readonly scope: string;
  /** The claim that lists a person's groups; dots reach into a nested one. */
  readonly claim: string;
  readonly roles: readonly { readonly group: string; readonly role: Role }[];
}

/** What the browser keeps between leaving for the provider and coming back. */
export interface PendingSignIn {
  readonly verifier: string;
  readonly state: string;
  readonly nonce: string;
}

const isLoopback = (url: URL): boolean => ['127.0.0.1', 'localhost', '[::1]'].includes(url.hostname);

function claimIn(claims: Record<string, unknown>, name: string): unknown {
  return claims[name] ?? name.split('.').reduce<unknown>((value, key) => Reflect.get(Object(value), key), claims);
}

/** The authorization code flow, with PKCE. */
export class Oidc {
  private discovered?: OpenId.Configuration;

  constructor(
    private readonly settings: OidcSettings,
    private readonly callbackUrl: string,
  ) {}

  async begin(): Promise<{ url: string; pending: PendingSignIn }> {
    const { openId, provider } = await this.connect();
    const pending = {
      verifier: openId.randomPKCECodeVerifier(),
      state: openId.randomState(),
      nonce: openId.randomNonce(),
    };
    const url = openId.buildAuthorizationUrl(provider, {
      redirect_uri: this.callbackUrl,
      scope: this.settings.scope,
      state: pending.state,
      nonce: pending.nonce,
      code_challenge: await openId.calculatePKCECodeChallenge(pending.verifier),
      code_challenge_method: 'S256',
    });
    return { url: url.href, pending };
  }

  async finish(search: string, { verifier, state, nonce }: PendingSignIn): Promise<Actor> {
    const { openId, provider } = await this.connect();
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce, idTokenExpected: true };
    const tokens = await openId
      .authorizationCodeGrant(provider, new URL(this.callbackUrl + search), checks)
      .catch((error: unknown) => {
        throw new UserError(
          `The provider's answer was not accepted (${messageOf(error)}); sign in again.`,
          'forbidden',
        );
      });
    const { claim, roles: mapping } = this.settings;
    let claims: Record<string, unknown> = tokens.claims()!;
    if (claimIn(claims, claim) === undefined && provider.serverMetadata().userinfo_endpoint) {
      claims = { ...(await openId.fetchUserInfo(provider, tokens.access_token, String(claims.sub))), ...claims };
    }
    // An unverified address could be another approver's.
    const name = `oidc:${claims.email_verified === true && claims.email ? claims.email : claims.sub}`;
    const groups = [claimIn(claims, claim)].flat();
    const roles = [...new Set(mapping.filter(({ group }) => groups.includes(group)).map(({ role }) => role))];
    if (roles.length === 0)
      throw new UserError(`None of the ${claim} of ${name} has a role here; ask an admin to map one.`, 'forbidden');
    return { name, roles };
  }

  // Discovery waits for the first sign-in, so a provider that is down never stops Headroom from starting.
  private async connect(): Promise<{ openId: typeof OpenId; provider: OpenId.Configuration }> {
    const openId = await import('openid-client');
    const { clientId, clientSecret } = this.settings;
    const issuer = new URL(this.settings.issuer);
    const authentication = clientSecret ? openId.ClientSecretBasic(clientSecret) : openId.None();
    const options = { execute: isLoopback(issuer) ? [openId.allowInsecureRequests] : [], timeout: 10 };
    this.discovered ??= await openId
      .discovery(issuer, clientId, undefined, authentication, options)
      .catch((error: unknown) => {
        throw new UserError(
          `The sign-in provider at ${issuer.href} cannot be used: ${messageOf(error)}`,
          'unavailable',
        );
      });
    return { openId, provider: this.discovered };
  }
}
