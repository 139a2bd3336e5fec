import fc from 'fast-check';
import { historyTypeSchema } from '@plumbline/model';
import { Digest } from './digest';
import { textOf } from './entry-text';
import { slackMessageOf } from './slack';

const base = { id: '1', seq: 1, hash: 'a', time: '2026-03-01T12:00:00.000Z', workspace: 'prod', composition: 'shop' };
const change = {
  path: '.spec.replicas',
  change: 'changed',
  expected: 2,
  found: 5,
  manager: 'kubectl',
  operation: null,
};

function messageOf(entries) {
  const digest = new Digest();
  for (const entry of entries) digest.add(entry);
  const sender = { tenant: 'acme', consoleUrl: 'https://console.test' };
  return JSON.parse(slackMessageOf(sender, digest, digest.told).body);
}

const hostile = fc
  .tuple(
    fc.constantFrom('<!channel>', '<https://evil.test|x>', '@here', 'evil.test', '\n', '|>'),
    fc.string({ unit: 'binary' }),
    fc.constantFrom(1, 400),
  )
  .map(([bait, text, times]) => `${bait}BAIT${text}`.repeat(times));
const entry = fc
  .record({ type: fc.constantFrom(...historyTypeSchema.options), text: hostile, changes: fc.nat(8) })
  .map(({ type, text, changes }) => ({
    ...{ ...base, type, message: text, actor: text, users: [{ name: text, certain: false, impersonatedBy: text }] },
    child: { workspace: text, apiVersion: 'v1', kind: text, namespace: text, name: text },
    changes: Array(changes).fill({ ...change, path: text, expected: text, found: { [text]: text }, manager: text }),
  }));

test("users' text is only ever plain text, within Slack's limits, and on lines of its own", () => {
  fc.assert(
    fc.property(fc.array(entry, { minLength: 1, maxLength: 12 }), (entries) => {
      const message = messageOf(entries);
      expect(JSON.stringify(message, (_, value) => (value?.type === 'plain_text' ? undefined : value))).not.toContain(
        'BAIT',
      );
      expect(message.blocks.length).toBeLessThanOrEqual(14);
      for (const { text, elements } of message.blocks)
        expect((text ?? elements[0]).text.length).toBeLessThanOrEqual(3000);
      const { changes } = entries[0];
      expect(textOf(entries[0]).split('\n')).toHaveLength(3 + Math.min(changes.length, 6));
    }),
    { seed: 11, numRuns: 60 },
  );
});

test('a digest counts what it does not tell, and links to that in the history', () => {
  const types = ['drift.reverted', 'drift.reverted', 'hook.failed', 'drift.reverted', 'hook.failed'];
  const { text, blocks } = messageOf(types.map((type) => ({ ...base, type })));
  expect(text).toBe('Plumbline, acme: 5 entries: Edit reverted (3), Hook failed (2)');
  expect(blocks.at(-1).elements[0].text).toBe(
    '<https://console.test/t/acme/history?since=2026-03-01T12%3A00%3A00.000Z&amp;until=2026-03-01T12%3A00%3A00.001Z' +
      '&amp;type=drift.reverted&amp;type=hook.failed|2 more entries in the history>',
  );
});

test('a flood of one type hides no other', () => {
  const flood = Array(50).fill({ ...base, type: 'drift.reverted' });
  const { blocks } = messageOf([...flood, { ...base, type: 'fleet.halted', message: 'stage 2' }, ...flood]);
  expect(blocks.at(-3).text.text).toBe('Fleet halted: prod/shop\nstage 2');
});

test.each([
  ['drift.reverted', change, '• .spec.replicas: 2 → 5'],
  ['child.updated', change, '• .spec.replicas: 5 → 2'],
  ['drift.detected', { ...change, change: 'added', expected: undefined }, '• .spec.replicas: (none) → 5'],
  ['drift.reverted', { ...change, path: '.', change: 'removed' }, '• the object was deleted'],
  [
    'drift.reverted',
    { ...change, expected: `${'x'.repeat(300)}old`, found: `${'x'.repeat(300)}new` },
    `• .spec.replicas: …${'x'.repeat(20)}old" → …${'x'.repeat(20)}new"`,
  ],
])('%s tells its change in the direction in which it happened', (type, one, line) => {
  expect(textOf({ ...base, type, changes: [one] }).split('\n')[1]).toBe(line);
});
