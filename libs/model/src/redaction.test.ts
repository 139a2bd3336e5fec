import fc from 'fast-check';
import { parsePath } from './field-path';
import { MASK } from './mask';
import { redact, redactChange, redactSpec, redactText, secretPathsOf } from './redaction';

const base64 = (text) => Buffer.from(text).toString('base64');
const annotations = (copy) => ({ 'kubectl.kubernetes.io/last-applied-configuration': copy });
const secretOf = (word) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'db', annotations: annotations(JSON.stringify({ word })) },
  data: { word: base64(word) },
});
const secret = secretOf('tulip');
const paths = secretPathsOf(secret);

test("a Secret's values and its last-applied copy are masked on a copy, and its keys stay", () => {
  expect(redact(secret, paths)).toEqual({
    ...secret,
    metadata: { name: 'db', annotations: annotations(MASK) },
    data: { word: MASK },
  });
  expect(secret).toEqual(secretOf('tulip'));
});

test("a ConfigMap's data stays", () => {
  const map = { kind: 'ConfigMap', data: { a: 'b' } };
  expect(redact(map, secretPathsOf(map))).toEqual(map);
});

test.each([
  ['.data.word', 'dHVsaXA=', MASK],
  ['.data', { word: 'dHVsaXA=' }, { word: MASK }],
  ['.metadata.annotations', { ...annotations('tulip'), a: 'b' }, { ...annotations(MASK), a: 'b' }],
  ['.type', 'Opaque', 'Opaque'],
])('a change at %s is masked on both sides', (path, value, shown) => {
  expect(redactChange({ path, expected: value, found: value }, paths)).toEqual({ path, expected: shown, found: shown });
});

test('a derived value is masked whether its item goes by position or by key', () => {
  const derived = secretPathsOf({ kind: 'Pod' }, ['.env[0].value']);
  expect(redact('tulip', derived, parsePath('.env[name="A"].value'))).toBe(MASK);
  expect(redact([{ name: 'A', value: 'tulip' }], derived, parsePath('.env'))).toEqual([{ name: 'A', value: MASK }]);
});

test('a spec hides its Secrets, the patches that may reach them, and secret values', () => {
  const overrides = [{ kind: 'Secret' }, { name: 'd*' }].map((target) => ({
    target,
    patch: { stringData: { a: 'tulip' } },
  }));
  const shown = redactSpec({ manifests: [secret], overrides, values: { word: 'tulip', size: 2 } }, ['.word']);
  expect(JSON.stringify(shown)).not.toMatch(/tulip|dHVsaXA/);
  expect(shown.values.size).toBe(2);
});

test("the server's words lose a value in any spelling", () => {
  fc.assert(
    fc.property(fc.string({ minLength: 4 }), (word) => {
      for (const spelling of [word, base64(word), JSON.stringify(word).slice(1, -1)]) {
        expect(redactText(`«${spelling}»`, [secretOf(word), undefined], paths)).toBe(`«${MASK}»`);
      }
    }),
    { seed: 1, examples: [['plumbline'], ['$& $1']] },
  );
});

test('a derived value is also cut from text about an object whose list has another order', () => {
  const pod = { env: [{ name: 'B' }, { name: 'A', value: 'tulip' }] };
  expect(redactText('got tulip', [pod], secretPathsOf({ kind: 'Pod' }, ['.env[*].value']))).toBe(`got ${MASK}`);
});

test("the server's words lose a password that stands outside a Secret", () => {
  const pod = { kind: 'Pod', env: [{ name: 'DB_PASSWORD', value: 'tulip' }], args: ['--token=daisy'] };
  const said = 'denied: tulip and --token=daisy for postgres://app:poppy@db';
  expect(redactText(said, [pod], secretPathsOf(pod))).toBe(
    `denied: ${MASK} and --token=${MASK} for postgres://app:${MASK}@db`,
  );
});

test('a long text keeps both ends, and no part of a value that the cut goes through', () => {
  const word = Array.from({ length: 2000 }, (_, i) => `tulip${i}`).join();
  expect(redactText(`invalid value "${word}": too long`, [secretOf(word)], paths)).toBe(
    `invalid value "${MASK}…${MASK}": too long`,
  );
});
