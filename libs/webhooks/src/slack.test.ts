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
  const sender = { tenant: 'acme', consoleUrl: 'https://console.test', filter: { manager: ['a|b>'], attention: true } };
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
      expect(message.blocks.length).toBeLessThanOrEqual(18);
      for (const { text, elements } of message.blocks)
        expect((text ?? elements[0]).text.length).toBeLessThanOrEqual(3000);
      const { changes } = entries[0];
      const lines = 3 + Math.min(changes.length, 6) + Number(entries[0].type === 'drift.attributed');
      expect(textOf(entries[0]).split('\n')).toHaveLength(lines);
    }),
    { seed: 11, numRuns: 60 },
  );
});

test('a digest counts what it does not tell, and links to that in the history', () => {
  const types = ['drift.reverted', 'drift.reverted', 'hook.failed', 'drift.reverted', 'drift.reverted'];
  const { text, blocks } = messageOf(types.map((type) => ({ ...base, type })));
  expect(text).toBe('Plumbline, acme: 5 entries: Edit reverted (4), Hook failed (1)');
  expect(blocks.at(-1).elements[0].text).toBe(
    '<https://console.test/t/acme/history?since=2026-03-01T12%3A00%3A00.000Z&amp;until=2026-03-01T12%3A00%3A00.001Z' +
      '&amp;manager=a%7Cb%3E&amp;type=drift.reverted&amp;type=hook.failed|2 more entries in the history>',
  );
});

test('a flood hides no trouble, and no edit is told again for its user', () => {
  const flood = Array(50).fill({ ...base, type: 'drift.reverted', record: 'r' });
  const stall = (composition: string) => ({
    ...base,
    composition,
    type: 'condition.changed',
    condition: { type: 'Stalled', status: 'True' },
  });
  const named = { ...base, type: 'drift.attributed', record: 'r' };
  const { blocks } = messageOf([flood[0], named, ...flood, stall('a'), stall('b'), ...flood]);
  expect(blocks.slice(1).flatMap(({ text }) => text?.text ?? [])).toEqual([
    ...Array(3).fill('Edit reverted: prod/shop'),
    ...['Stalled: prod/a', 'Stalled: prod/b'],
  ]);
});

test('the user of an allowed edit is not told as if it were drift', () => {
  expect(textOf({ ...base, type: 'drift.attributed' })).toBe('User named: prod/shop\nIt was allowed');
});

test.each([
  ['drift.reverted', change, '• .spec.replicas: edited from 2 to 5'],
  ['child.updated', change, '• .spec.replicas: from 5 to 2'],
  ['drift.detected', { ...change, change: 'added', expected: undefined }, '• .spec.replicas: edited from (none) to 5'],
  ['drift.reverted', { ...change, path: '.', change: 'removed' }, '• the object was deleted'],
  [
    'drift.reverted',
    { ...change, expected: `${'x'.repeat(300)}old`, found: `${'x'.repeat(300)}new` },
    `• .spec.replicas: edited from …${'x'.repeat(20)}old" to …${'x'.repeat(20)}new"`,
  ],
])('%s tells its change in the direction in which it happened', (type, one, line) => {
  expect(textOf({ ...base, type, changes: [one] }).split('\n')[1]).toBe(line);
});
