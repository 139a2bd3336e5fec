// How the service hands out the console. This needs no browser.
import { startApi } from '../api/fixtures';
import type { Api } from '../support';

let api: Api;
beforeAll(async () => void (api = (await startApi()).api.withToken()));

test.each(['/', '/t/acme', '/t/acme/w/prod/c/site.default.blog?tab=drift'])(
  '%s is the page, under a strict policy',
  async (path) => {
    const { status, headers, text } = await api.send('GET', path);
    expect([status, headers.get('content-type'), headers.get('cache-control')]).toEqual([
      200,
      'text/html; charset=utf-8',
      'no-store',
    ]);
    expect(text).toMatch(/<script type="module" src="\/assets\/main-\w+\.js">/);
    const policy = headers.get('content-security-policy')!;
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(new Set(policy.split('; ').flatMap((directive) => directive.split(' ').slice(1)))).toEqual(
      new Set(["'none'", "'self'"]),
    );
  },
);

test('its script comes compressed, and may be kept', async () => {
  const [script] = /\/assets\/main-\w+\.js/.exec((await api.send('GET', '/')).text)!;
  const plain = await api.send('GET', script, undefined, { 'accept-encoding': 'identity' });
  for (const encoding of ['gzip', 'br']) {
    const { headers, text } = await api.send('GET', script, undefined, { 'accept-encoding': encoding });
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-encoding': encoding,
      'content-type': expect.stringContaining('javascript'),
      'cache-control': expect.stringContaining('immutable'),
      vary: expect.stringMatching(/accept-encoding/i),
    });
    expect(text === plain.text).toBe(true);
  }
});

test.each(['/v1/nothing', '/assets/gone.js', '/assets/', '/assets/..%2f..%2fserver.js'])(
  '%s is a problem, and no page or file',
  async (path) => {
    const { status, headers } = await api.send('GET', path);
    expect([400, 404]).toContain(status);
    expect(headers.get('content-type')).toContain('application/problem+json');
    expect(headers.get('cache-control') ?? '').not.toContain('immutable');
  },
);
