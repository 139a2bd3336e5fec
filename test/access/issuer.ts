// An issuer of JWTs, as a pipeline's platform is one.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SignJWT } from 'jose';
import { onCleanUp, type Api } from '../support';

export function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const kid = randomBytes(4).toString('hex');
  return { privateKey, kid, jwk: { ...publicKey.export({ format: 'jwk' }), kid } };
}

export class Issuer {
  key = newKey();

  constructor(readonly url = 'https://ci.example.test') {}

  get jwks() {
    return { keys: [this.key.jwk] };
  }

  /** The terms of a grant with pasted keys. */
  grant(more: object) {
    return { issuer: this.url, jwks: this.jwks, match: { project: 'shop' }, role: 'viewer', ...more };
  }

  jwt(claims: object = {}): Promise<string> {
    const exp = Math.floor(Date.now() / 1000) + 600;
    return new SignJWT({ iss: this.url, aud: 'plumbline', sub: 'job', exp, project: 'shop', ...claims })
      .setProtectedHeader({ alg: 'ES256', kid: this.key.kid })
      .sign(this.key.privateKey);
  }

  /** The API as the holder of such a JWT sees it. */
  async login(api: Api, tenant: string, claims?: object): Promise<Api> {
    const { token } = await api.withToken().ok('POST', `${tenant}/token-exchange`, { jwt: await this.jwt(claims) });
    return api.withToken(token);
  }
}

/** A server on loopback, with the paths that it was asked for. */
export async function serve(listener: RequestListener, host = '127.0.0.1') {
  const asked: string[] = [];
  const server = createServer((request, response) => {
    asked.push(request.url!);
    listener(request, response);
  });
  await once(server.listen(0, host), 'listening');
  const close = () => server.close().closeAllConnections();
  onCleanUp(close);
  return { url: `http://${host}:${(server.address() as AddressInfo).port}`, asked, close };
}

/** An issuer whose keys can be discovered. `metadata` is added to its discovery document. */
export async function servedIssuer(metadata: object = {}, host?: string) {
  const server = await serve((request, response) => {
    const document = { issuer: server.url, jwks_uri: `${server.url}/keys`, ...metadata };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify(request.url === '/keys' ? issuer.jwks : document));
  }, host);
  const issuer = new Issuer(server.url);
  return Object.assign(issuer, { asked: server.asked, close: server.close });
}
