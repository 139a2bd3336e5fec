import { parseKubeconfig } from './kubeconfig';

const config = (user: object = { token: 'sesame' }, cluster: object = {}, more: object = {}) =>
  JSON.stringify({
    'current-context': 'work',
    contexts: [
      { name: 'work', context: { cluster: 'main', user: 'me' } },
      { name: 'cloud', context: { cluster: 'main', user: 'plugin' } },
    ],
    clusters: [{ name: 'main', cluster: { server: 'https://api.example.test:6443/clusters/root/', ...cluster } }],
    users: [
      { name: 'me', user },
      { name: 'plugin', user: { exec: { command: 'cloud-login' } } },
    ],
    ...more,
  });

test('only the chosen context is read, as people save it', () => {
  const expected = {
    context: 'work',
    credential: { server: 'https://api.example.test:6443/clusters/root', token: 'sesame' },
  };
  expect(parseKubeconfig(config())).toEqual(expected);
  expect(parseKubeconfig(`\ufeff${config({ token: 'sesame\n' }, { 'insecure-skip-tls-verify': false })}\r\n`)).toEqual(
    expected,
  );
  expect(() => parseKubeconfig(config(), 'cloud')).toThrow(/user\.exec: .*--service-account/);
});

test("a token's expiry is known where it states one", () => {
  expect(parseKubeconfig(config({ token: `e30.${btoa('{"exp":2000000000}')}.x` })).expiresAt).toEqual(new Date(2e12));
});

test.each([
  [config({ token: 'sesame', 'client-key': '/etc/key' }), /user\.client-key: names a file/],
  [config({ token: 'sesame', as: 'root' }), /impersonation/],
  [config({ username: 'me', password: 'sesame' }), /basic auth/],
  [config({}), /neither a token nor a client certificate/],
  [config({ token: 'sesame\r\nx-evil: 1' }), /user\.token/],
  [config({ 'client-certificate-data': btoa('sesame'), 'client-key-data': btoa('sesame') }), /matching PEM pair/],
  [config(undefined, { 'proxy-url': 'http://proxy.test' }), /proxy/],
  [config(undefined, { 'insecure-skip-tls-verify': true }), /must be verified/],
  [config(undefined, { 'certificate-authority-data': 'DATA+OMITTED' }), /not a PEM certificate/],
  [config(undefined, { server: 'http://api.example.test' }), /https URL/],
  [config(undefined, { server: 'https://me:sesame@api.example.test' }), /no user/],
  [config(undefined, {}, { 'current-context': 'home' }), /no context "home"; it has: work, cloud/],
  ['token: sesame\n  a: [', /not YAML or JSON at line \d/],
  ['~/.kube/config', /not the text of a kubeconfig/],
])('refusal %# says what to do, and quotes no credential', (text, message) => {
  expect(() => parseKubeconfig(text)).toThrow(message);
  expect(() => parseKubeconfig(text)).not.toThrow(/sesame/);
});
