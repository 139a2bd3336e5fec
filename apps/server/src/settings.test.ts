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
