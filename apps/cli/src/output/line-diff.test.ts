import { applyPatch } from 'diff';
import fc from 'fast-check';
import { diffLines } from './line-diff';

const diff = (from, to) => diffLines({ value: from }, { value: to });

test('the diff of two files turns one into the other', async () => {
  const file = fc
    .array(fc.constantFrom('a', 'b', '', '-c', '+d'), { minLength: 2 })
    .map((lines) => `${lines.join('\n')}\n`);
  const property = fc.asyncProperty(file, file, async (from, to) => {
    fc.pre(from !== to);
    expect(applyPatch(from, (await diff(from, to)).join('\n'))).toBe(to);
  });
  await fc.assert(property, { seed: 5 });
});

test.each([
  ['a short value has none', 2, 6, []],
  ['a new file is all added', undefined, 'a\nb\n', ['+a', '+b']],
  ['a last line end that both lack is no news', 'a\nb', 'a\nc', ['@@ -1,2 +1,2 @@', ' a', '-b', '+c']],
  ['one that is gained is', 'a\nb', 'a\nb\n', ['@@ -1,2 +1,2 @@', ' a', '-b', '\\ No newline at end of file', '+b']],
  ['a long list is YAML', ['x'.repeat(80), 'a'], ['x'.repeat(80)], ['@@ -1,2 +1,1 @@', ` - ${'x'.repeat(80)}`, '-- a']],
])('%s', async (_, from, to, lines) => {
  expect(await diff(from, to)).toEqual(lines);
});

test('files with little in common are shown as replaced', async () => {
  const file = (mark) => Array.from({ length: 4000 }, (_, at) => `${mark}${at}`).join('\n');
  const lines = await diff(file('a'), file('b'));
  expect([lines.length, lines[0], lines.at(-1)]).toEqual([8000, '-a0', '+b3999']);
});
