// A real OpenID provider on loopback, and as much of a browser as it takes to sign in there.
import { generateKeyPairSync } from 'node:crypto';
import { serve } from './issuer';

const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';

/** By their subjects, which are also what they sign in with. */
const PEOPLE = {
  developer: { email: 'developer@example.test', email_verified: true, groups: ['shop', 'everyone'] },
  lead: { email: 'lead@example.test', email_verified: true, groups: ['shop', 'bank', 'owners'] },
  unverified: { email: 'lead@example.test', email_verified: false, groups: ['everyone'] },
  blank: { email: '', groups: [''] },
};

export const newKey = () => generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;

export async function startProvider({ deviceFlow = true } = {}) {
  // It warns at length of each default that is not for production.
  for (const level of ['warn', 'info'] as const) jest.spyOn(console, level).mockImplementation(() => {});
  const { default: Provider } = await import('oidc-provider');
  let listener;
  const failing = new Set<string>();
  const server = await serve((request, response) => {
    if (failing.has(request.url!)) return response.writeHead(503).end();
    return listener ? listener(request, response) : response.destroy();
  });
  const client = { client_id: 'plumbline-client', client_secret: 'the-secret' };
  return {
    ...server,
    key: newKey(),
    kid: 'provider',
    /** The paths that answer 503. */
    failing,
    settings: {
      PLUMBLINE_OIDC_ISSUER: server.url,
      PLUMBLINE_OIDC_CLIENT_ID: client.client_id,
      PLUMBLINE_OIDC_CLIENT_SECRET: client.client_secret,
      PLUMBLINE_OIDC_SCOPES: 'openid email groups',
    },
    /** Registers the service at these origins. Until then the provider answers nothing. */
    allow(...origins: string[]) {
      listener = new Provider(server.url, {
        clients: [
          {
            ...client,
            redirect_uris: origins.map((origin) => `${origin}/auth/callback`),
            grant_types: ['authorization_code', ...(deviceFlow ? [DEVICE_GRANT] : [])],
          },
        ],
        jwks: { keys: [{ ...this.key.export({ format: 'jwk' }), kid: this.kid }] },
        cookies: { keys: ['for-tests'] },
        claims: { email: ['email', 'email_verified'], groups: ['groups'] },
        features: { deviceFlow: { enabled: deviceFlow } },
        pkce: { required: () => true },
        ttl: { AccessToken: 60, IdToken: 60, Interaction: 600, Session: 600, Grant: 600, DeviceCode: 600 },
        findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub] }) }),
      }).callback();
    },
  };
}

export class Browser {
  /** By host, and then by name. Ports count, so that the provider and the service do not share any. */
  private readonly jars = new Map<string, Map<string, string>>();

  cookiesFor(url: string): string {
    return [...(this.jars.get(new URL(url).host) ?? [])].map((pair) => pair.join('=')).join('; ');
  }

  /** One request. No redirect is followed. */
  async request(url: string, init: RequestInit = {}): Promise<Response> {
    const response = await fetch(url, {
      ...init,
      redirect: 'manual',
      headers: { cookie: this.cookiesFor(url), ...init.headers },
    });
    const jar = this.jars.get(new URL(url).host) ?? new Map();
    this.jars.set(new URL(url).host, jar);
    for (const header of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(header)!;
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    return response;
  }

  /** Follows redirects and submits the provider's forms. Returns the callback's URL, unvisited, or that of the last page. */
  async signIn(start: string, subject: string): Promise<string> {
    let [url, response] = [start, await this.request(start)];
    for (;;) {
      const location = response.headers.get('location');
      const page = await response.text();
      const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
      if (!location && !action) return url;
      url = new URL(location ?? action!, url).href;
      if (url.includes('/auth/callback')) return url;
      const hidden = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, name, value]) => [
        name,
        value,
      ]);
      const body = new URLSearchParams([...hidden, ['login', subject], ['password', 'any']]);
      response = await this.request(url, location ? {} : { method: 'POST', body });
    }
  }
}
