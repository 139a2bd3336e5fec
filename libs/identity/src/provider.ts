// The installation's OpenID provider, which signs people in. The operator has chosen it, so no guard stands before it.
// It is first asked when someone signs in.
import { messagesOf, Problem, storableText, type Claims } from '@plumbline/model';
import { LRUCache } from 'lru-cache';
import * as client from 'openid-client';
import { Issuers, parseClaims, type Verified } from './issuers';

const TIMEOUT_S = 10;
const METADATA_MS = 5 * 60_000;
const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';
/** What the standard assumes where a provider names no interval. */
const DEVICE_INTERVAL_S = 5;

export interface ProviderSettings {
  issuer: string;
  clientId: string;
  /** Absent for a public client. */
  clientSecret?: string;
  scopes: string;
}

/** What must be kept from the start of a sign-in in a browser until its end. */
export interface CodeFlow {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

/** The same for a sign-in that is approved on another device. */
export interface DeviceFlow {
  deviceCode: string;
  verifier: string;
}

export type DeviceAnswer = { state: 'pending' | 'slow-down' } | { state: 'approved'; claims: Claims };

type Tokens = client.TokenEndpointResponse & client.TokenEndpointResponseHelpers;

async function newChallenge(): Promise<{ verifier: string; challenge: Record<string, string> }> {
  const verifier = client.randomPKCECodeVerifier();
  const challenge = {
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  };
  return { verifier, challenge };
}

function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof client.ResponseBodyError || error instanceof client.AuthorizationResponseError) {
    const words = [error.error, error.error_description].filter(Boolean).join(': ');
    return new Problem('Unauthenticated', `the provider has refused the sign-in (${storableText(words, 300)})`);
  }
  if (error instanceof client.WWWAuthenticateChallengeError)
    return new Problem(
      'Unavailable',
      "the provider does not take this service's client id and secret, or its own token",
    );
  return new Problem(
    'Unavailable',
    `the provider does not answer as it should: ${storableText(messagesOf(error), 300)}`,
  );
}

export class Provider {
  private readonly keys = new Issuers((url, options) => fetch(url, options));
  /** A discovery that fails is not kept. */
  private readonly metadata = new LRUCache<string, client.ServerMetadata>({
    max: 1,
    ttl: METADATA_MS,
    fetchMethod: () => this.discover(),
  });

  constructor(private readonly settings: ProviderSettings) {}

  get clientId(): string {
    return this.settings.clientId;
  }

  hasIssued({ iss }: Claims): boolean {
    return URL.canParse(iss) && new URL(iss).href === new URL(this.settings.issuer).href;
  }

  /** For a JWT that it `hasIssued`. */
  verify(jwt: string, terms: { issuer: string; audience: string }): Promise<Verified> {
    return this.keys.verify(jwt, terms);
  }

  /** Returns where the browser is to go. */
  startCodeFlow(redirectUri: string): Promise<{ url: string; flow: CodeFlow }> {
    return this.ask(async (configuration) => {
      const { verifier, challenge } = await newChallenge();
      const [state, nonce] = [client.randomState(), client.randomNonce()];
      const parameters = { redirect_uri: redirectUri, scope: this.settings.scopes, state, nonce, ...challenge };
      return {
        url: client.buildAuthorizationUrl(configuration, parameters).href,
        flow: { redirectUri, state, nonce, verifier },
      };
    });
  }

  /** `query` is that with which the browser has come back. */
  finishCodeFlow({ redirectUri, state, nonce, verifier }: CodeFlow, query: string): Promise<Claims> {
    return this.ask(async (configuration) => {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const url = new URL(redirectUri);
      url.search = query;
      return this.claimsOf(configuration, await client.authorizationCodeGrant(configuration, url, checks));
    });
  }

  /** Undefined where the provider has no device flow, or none for this client. */
  startDeviceFlow(): Promise<
    { url: string; userCode: string; intervalS: number; lifeS: number; flow: DeviceFlow } | undefined
  > {
    return this.ask(async (configuration) => {
      if (!configuration.serverMetadata().device_authorization_endpoint) return undefined;
      // The device flow has no PKCE, but Keycloak demands it of a client for which it is enforced.
      const { verifier, challenge } = await newChallenge();
      const started = await client
        .initiateDeviceAuthorization(configuration, { scope: this.settings.scopes, ...challenge })
        .catch((error: unknown) => (error instanceof client.ResponseBodyError ? undefined : Promise.reject(error)));
      return (
        started && {
          url: started.verification_uri_complete ?? started.verification_uri,
          userCode: started.user_code,
          intervalS: started.interval ?? DEVICE_INTERVAL_S,
          lifeS: started.expires_in,
          flow: { deviceCode: started.device_code, verifier },
        }
      );
    });
  }

  /** Asks once, so that no replica holds anything while a person makes up their mind. */
  pollDeviceFlow({ deviceCode, verifier }: DeviceFlow): Promise<DeviceAnswer> {
    return this.ask(async (configuration): Promise<DeviceAnswer> => {
      try {
        const parameters = { device_code: deviceCode, code_verifier: verifier };
        const tokens = await client.genericGrantRequest(configuration, DEVICE_GRANT, parameters);
        const claims = await this.claimsOf(configuration, tokens).catch((error: unknown) => {
          // The device code is used up, so it is no use to ask again.
          throw new Problem('Unauthenticated', `the sign-in was approved, but ${problemOf(error).message}`);
        });
        return { state: 'approved', claims };
      } catch (error) {
        const code = error instanceof client.ResponseBodyError ? error.error : undefined;
        if (code === 'authorization_pending') return { state: 'pending' };
        if (code === 'slow_down') return { state: 'slow-down' };
        throw error;
      }
    });
  }

  /** Many providers tell groups only at their userinfo endpoint. Where both tell a claim, the signed ID token counts. */
  private async claimsOf(configuration: client.Configuration, tokens: Tokens): Promise<Claims> {
    const identity = tokens.claims();
    if (!identity) throw new Error('it gave no ID token');
    const hasInfo = configuration.serverMetadata().userinfo_endpoint !== undefined;
    const info = hasInfo ? await client.fetchUserInfo(configuration, tokens.access_token, identity.sub) : undefined;
    // That an address is verified says nothing of another one.
    const isSameEmail = identity.email === undefined || identity.email === info?.email;
    const { email_verified: _ofOtherEmail, ...withoutVerdict } = info ?? { email_verified: undefined };
    return parseClaims({ ...(isSameEmail ? info : withoutVerdict), ...identity });
  }

  /** Throws only a `Problem`. */
  private async ask<T>(work: (configuration: client.Configuration) => Promise<T>): Promise<T> {
    try {
      return await work(this.configurationOf(await this.metadata.forceFetch(this.settings.issuer)));
    } catch (error) {
      throw problemOf(error);
    }
  }

  private async discover(): Promise<client.ServerMetadata> {
    const { issuer, clientId } = this.settings;
    const options = { timeout: TIMEOUT_S, execute: this.isPlainHttp ? [client.allowInsecureRequests] : [] };
    return (await client.discovery(new URL(issuer), clientId, undefined, undefined, options)).serverMetadata();
  }

  private get isPlainHttp(): boolean {
    return new URL(this.settings.issuer).protocol === 'http:';
  }

  /** Each step gets its own, since one keeps the provider's keys for a minute, even if it meets a new one. */
  private configurationOf(server: client.ServerMetadata): client.Configuration {
    const { clientId, clientSecret } = this.settings;
    // The library sends a secret in the body. A provider that does not list that way takes it in a header.
    const takesBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    const withSecret = takesBody ? client.ClientSecretPost : client.ClientSecretBasic;
    const authentication = clientSecret ? withSecret(clientSecret) : client.None();
    const configuration = new client.Configuration(server, clientId, undefined, authentication);
    configuration.timeout = TIMEOUT_S;
    // Without this, the signature of an ID token is not checked.
    client.enableNonRepudiationChecks(configuration);
    if (this.isPlainHttp) client.allowInsecureRequests(configuration);
    return configuration;
  }
}
