import { readSettings, settingsSchema } from './settings';

const REQUIRED = {
  PLUMBLINE_DATABASE_URL: 'postgres://user:word@db/plumbline',
  PLUMBLINE_REDIS_URL: 'redis://:word@redis',
  PLUMBLINE_ENCRYPTION_KEYS: `k1:${'A'.repeat(43)}=\n`,
  PLUMBLINE_ADMIN_TOKEN: 'sixteen-characters\n',
};

test('four settings are enough, an empty one is unset, and a final newline does no harm', () => {
  expect(readSettings(settingsSchema, { ...REQUIRED, PLUMBLINE_PORT: '' })).toMatchObject({
    PLUMBLINE_ADMIN_TOKEN: 'sixteen-characters',
    PLUMBLINE_PORT: 8080,
    PLUMBLINE_DRIFT_WINDOW: 300_000,
  });
});

test('one message lists all that is wrong, and quotes no secret', () => {
  const wrong = {
    PLUMBLINE_DATABASE_URL: 'mysql://user:hidden@db',
    PLUMBLINE_REDIS_URL: undefined,
    PLUMBLINE_ENCRYPTION_KEYS: 'k1:hidden',
    PLUMBLINE_ADMIN_TOKEN: 'hidden',
    PLUMBLINE_PORT: '80a',
    PLUMBLINE_TLS_CERT_FILE: '/no/such/file',
    PLUMBLINE_ALLOWED_TARGETS: '10.0.0.0/99',
    PLUMBLINE_HISTORY_RETENTION: '90d',
  };
  const read = () => readSettings(settingsSchema, wrong);
  for (const name of Object.keys(wrong)) expect(read).toThrow(`\n  ${name}: `);
  expect(read).toThrow('set both, or neither');
  expect(read).not.toThrow('hidden');
});

test('the settings for signing in are tidied, and half of them are refused', () => {
  const read = (more) => readSettings(settingsSchema, { ...REQUIRED, ...more });
  expect(
    read({ PLUMBLINE_PUBLIC_URL: 'HTTPS://Plumbline.example.com:443/', PLUMBLINE_OIDC_SCOPES: 'email, groups' }),
  ).toMatchObject({
    PLUMBLINE_PUBLIC_URL: 'https://plumbline.example.com',
    PLUMBLINE_OIDC_SCOPES: 'openid email groups',
  });
  expect(() => read({ PLUMBLINE_PUBLIC_URL: 'https://example.com/plumbline' })).toThrow('must have no path');
  expect(() => read({ PLUMBLINE_OIDC_ISSUER: 'https://id.example.com' })).toThrow('set both, or neither');
  const discovery = 'https://id.example.com/.well-known/openid-configuration';
  expect(() => read({ PLUMBLINE_OIDC_ISSUER: discovery, PLUMBLINE_OIDC_CLIENT_ID: 'c' })).toThrow('the issuer itself');
});
