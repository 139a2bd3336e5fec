import fc from 'fast-check';
import { diffOf, type DiffRequest } from './rows';

const rowsOf = (request: DiffRequest) => diffOf(request).rows;

const shown = (from: unknown, to: unknown, showsAll = false) =>
  rowsOf({ from, to, showsAll }).map((row) =>
    row.type === 'gap' ? row.count : { same: ' ', removed: '-', added: '+' }[row.type] + row.text,
  );

const lines = fc.array(fc.constantFrom('a', 'b', 'c', ''), { minLength: 1, maxLength: 30 });

test('the rows hold both texts with their numbers, and a gap counts what it stands for', () => {
  const property = fc.property(lines, lines, (before, after) => {
    const [from, to] = [before, after].map((one) => `${one.join('\n')}\n`);
    const all = rowsOf({ from, to, showsAll: true }).filter((row) => row.type !== 'gap');
    const numbered = (texts: string[]) => texts.map((text, index) => [index + 1, text]);
    expect(all.filter(({ type }) => type !== 'added').map((row) => [row.from, row.text])).toEqual(numbered(before));
    expect(all.filter(({ type }) => type !== 'removed').map((row) => [row.to, row.text])).toEqual(numbered(after));
    const folded = rowsOf({ from, to, showsAll: false });
    const types = folded.flatMap((row) => (row.type === 'gap' ? Array(row.count).fill('same') : row.type));
    expect(types).toEqual(all.map(({ type }) => type));
  });
  fc.assert(property, { seed: 1 });
});

test('20 scattered edits in 20,000 lines are 20 changes', () => {
  const text = (edited: string) =>
    Array.from({ length: 20_000 }, (_, i) => `${i}${i % 1000 === 500 ? edited : ''}\n`).join('');
  const rows = shown(text(''), text('!'));
  expect(rows.filter((row) => typeof row === 'number')).toEqual([497, ...Array(19).fill(993), 496]);
  expect(rows.slice(4, 6)).toEqual(['-500', '+500!']);
});

test('a text that is all new in the middle keeps its ends', () => {
  const text = (mark: string) => `head\n${Array.from({ length: 2000 }, (_, i) => `${mark}${i}\n`).join('')}tail\n`;
  const rows = shown(text('a'), text('b'));
  expect([rows.length, rows[0], rows[2000], rows[2001], rows.at(-1)]).toEqual([
    4002,
    ' head',
    '-a1999',
    '+b0',
    ' tail',
  ]);
});

test('a diff is coarse only where it may show a line that is the same as replaced', () => {
  const text = (count: number, mark = '') =>
    Array.from({ length: count }, (_, i) => `${i}${i % 2 ? mark : ''}\n`).join('');
  const isCoarse = (from: unknown, to: unknown) => diffOf({ from, to, showsAll: false }).isCoarse;
  expect([
    isCoarse(text(4000), text(4000, '!')),
    isCoarse(text(40), text(40, '!')),
    isCoarse(undefined, text(4000)),
  ]).toEqual([true, false, false]);
});

test.each([
  ['a\n', 'a', [' a', '+\\ No line end']],
  ['a', 'a\n', [' a', '-\\ No line end']],
  ['a\nb', 'a\nc', [' a', '-b', '+c']],
  ['a\n', 'a\r\n', ['-a', '+a\\r']],
  ['a\n', 'a\u200b\n', ['-a', '+a\\u{200b}']],
  [{ b: 1, a: '5' }, { a: 5, b: 1 }, ["-a: '5'", '+a: 5', ' b: 1']],
  [undefined, 'a\n', ['+a']],
])('%j against %j', (from, to, rows) => expect(shown(from, to)).toEqual(rows));

test('a very long line becomes several rows, and loses nothing', () => {
  const line = '😀x'.repeat(2000);
  const rows = shown(undefined, line) as string[];
  expect(rows).toHaveLength(4);
  expect(rows.map((row) => row.slice(1)).join('')).toBe(line);
});
