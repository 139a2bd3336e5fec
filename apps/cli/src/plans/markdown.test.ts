import fc from 'fast-check';
import { MAX_MARKDOWN_LENGTH, planMarkdown } from './markdown';

const entry = (name, texts, action = 'update') => ({
  action,
  name,
  verdict: action,
  lines: texts.map((text) => ({ text, isDiff: true })),
});
const markdownOf = (entries, text = 'x') =>
  planMarkdown({
    subject: text,
    preface: [text],
    sections: [{ title: text, entries, remarks: [text], tally: '1 to update' }],
  });

/** The lines outside code blocks, by CommonMark's rule for fences. */
function outsideOf(markdown: string): string[] {
  let fence = '';
  const lines = markdown.split(/\r\n?|\n/).filter((line) => {
    const [, marks = '', rest] = /^ {0,3}(`{3,}|~{3,})(.*)$/.exec(line) ?? [];
    if (!fence) return !(fence = marks);
    if (marks.startsWith(fence) && !rest.trim()) fence = '';
    return false;
  });
  expect(fence).toBe('');
  return lines;
}

test("users' text stays in its code block, or is escaped", () => {
  const text = fc.string({
    unit: fc.constantFrom('`', '```', '~~~', '\n', '\r', '</details>', '@evil', '[evil](x)', '*', ' '),
  });
  const property = fc.property(text, fc.array(text), (name, texts) => {
    for (const line of outsideOf(markdownOf([entry(name, texts)], name))) {
      const own = line.replace(/<code>(&#\d+;|[\w ,./-])*<\/code>/, '');
      expect(own).toMatch(
        /^(|### Plan for |#### |\*\*1 to update\*\*|<details><summary> update<\/summary>|<\/details>| update)$/,
      );
    }
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test('a large diff leaves room for the others, and is cut with a count', () => {
  const markdown = markdownOf([entry('big', Array(20_000).fill('+a line')), entry('small', ['-old', '+new'])]);
  expect(markdown.length).toBeLessThanOrEqual(MAX_MARKDOWN_LENGTH);
  expect(markdown.length).toBeGreaterThan(MAX_MARKDOWN_LENGTH - 500);
  expect(markdown).toMatch(/… \d+ more lines[^]*-old\n\+new/);
});

test('where not every child fits, a prune does, and the rest are counted', () => {
  const many = Array.from({ length: 5000 }, (_, at) => entry(`map-${at}`, ['`'.repeat(at % 700)]));
  const markdown = markdownOf([...many, entry('database', [], 'prune')]);
  expect(markdown.length).toBeLessThanOrEqual(MAX_MARKDOWN_LENGTH);
  const shown = markdown.match(/<summary>/g).length;
  expect(outsideOf(markdown).slice(-4).join('')).toContain(`<code>database</code> prune_${5000 - shown} more entries`);
});
