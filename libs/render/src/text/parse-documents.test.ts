import { MASK } from '@plumbline/model';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { parseDocuments } from './parse-documents';

const limits = { maxChildren: 10, maxDepth: 5, maxAliasBytes: 1000 };
const valuesOf = (input, given = limits) => parseDocuments(input, given).map(({ value }) => value);
const refusalOf = (input) => {
  try {
    parseDocuments(input, limits);
  } catch (error) {
    return `${error.code} ${error.message}`;
  }
};

describe('a scalar means what it means to kubectl', () => {
  test.each([
    ['0755', 493],
    ['0o17', 15],
    ['089', 89],
    ['-0x1F', -31],
    ['0b101', 5],
    ['1_000', 1000],
    ['2e3', 2000],
    ['.5', 0.5],
    ['-0', 0],
    ['off', false],
    ['Y', true],
    ['yES', 'yES'],
    ['~', null],
    ['', null],
    ['"no"', 'no'],
    ['22:22', '22:22'],
    ['2031-04-05', '2031-04-05'],
    ['1234e567', '1234e567'],
    ['1.2.3', '1.2.3'],
    ['.5_', '.5_'],
    ['=', '='],
    ['<<', '<<'],
    ['9007199254740991', 9007199254740991],
    ['9223372036854776000', 9223372036854776000],
    ['!!str 010', '010'],
    ['!!int "7"', 7],
    ['!!binary b2s=', 'ok'],
    ['${A} {{ .b }}', '${A} {{ .b }}'],
    ['|\n  last line', 'last line\n'],
  ])('%j', (text, value) => expect(valuesOf(`v: ${text}`)).toEqual([{ v: value }]));

  test('a key too', () => expect(valuesOf('on: 1\n010: 2')).toEqual([{ true: 1, 8: 2 }]));
});

describe('a file as people save it', () => {
  const clean = 'a: Zoë\nb: |\n  one\n  ---\n---\nc: [1]\n';
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
  test.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['a byte order mark', Buffer.from(`\ufeff${clean}`)],
    ['joined files with a mark each', `\ufeff${clean.replace('c:', '\ufeffc:')}`],
    ['UTF-16LE', utf16(clean)],
    ['UTF-16BE', utf16(clean).swap16()],
    ['empty documents', `# top\n---\n---\n# nothing\n--- # first\n${clean}...\n---`],
    ['a directive', `%YAML 1.1\n---\n${clean}`],
    ['a closing bracket in the first column', clean.replace('[1]', '[\n1,\n]')],
    ['JSON values in a row', '{"a":"Zo\\u00eb",\n\t"b":"one\\n---\\n"}{"c":[1]}'],
    ['JSON documents', '---\n{"a":"Zoë","b":"one\\n---\\n"}\n---\n# c\n{"c":[1]} # end'],
    ['flow YAML', '{a: Zoë, b: "one\\n---\\n"}\n---\n{"c": [1,]}'],
  ])('%s', (_, input) => expect(valuesOf(input)).toEqual([{ a: 'Zoë', b: 'one\n---\n' }, { c: [1] }]));
});

test('documents count the empty ones, and lines run over the whole body', () => {
  expect(
    parseDocuments('# top\n---\na: 1\n---\n---\n\nitems:\n- x\n- x\n---\n{"items":[\n{}]}\n{}', limits),
  ).toMatchObject([
    { document: 1, line: 3 },
    { document: 3, line: 7, itemLines: [8, 9] },
    { document: 4, line: 11, itemLines: [12] },
    { document: 5, line: 13 },
  ]);
});

test('a merge key overrides what is above it, and its first source wins', () => {
  const [{ merged }] = valuesOf('x: &x {a: 1, b: 1, c: 1}\nmerged: {a: 0, <<: [{b: 2}, *x], c: 3}');
  expect(merged).toEqual({ a: 1, b: 2, c: 3 });
});

test.each(['__proto__: {a: 1}', '{"__proto__": {"a": 1}}', '<<: {__proto__: {a: 1}}'])('%s is plain data', (text) => {
  expect(JSON.stringify(valuesOf(text))).toBe('[{"__proto__":{"a":1}}]');
});

describe('a refusal names the document, the line and the cause', () => {
  const doubling = Array.from({ length: 9 }, (_, i) => `k${i + 1}: &k${i + 1} {<<: [*k${i}, *k${i}]}`).join('\n');
  test.each([
    ['a: 1\n---\nb: 1\nb: 2', /^Unparsable document 2, line 4: duplicate key "b"/],
    ['<<: {a: 1}\nb: 1\nb: 2', /line 3: duplicate key "b"/],
    ['{}\n{"a":1,\n"\\u0061":2}', /^Unparsable document 2, line 3: duplicate key "a"/],
    ['a: [\n1,\n]\nb: 1\nb: 2', /line 5: duplicate key/],
    ['a:\n\tb: 1', /line 2: a tab/],
    ['a:\n  b: 1\n  \tc: 1', /line 3: a tab/],
    ['a: "open\nb: 1\n', /line 2: a quote or bracket above is still open/],
    ['a: 1\nb:\u00a02\n', /line 2: a no-break space/],
    ['```yaml\na: 1\n```', /line 1: a Markdown fence/],
    ['// note\n{\n"a": 1}', /line 1: neither JSON nor YAML/],
    ['a: [x, -, y]', /line 1: .*quote/],
    ['{}\n{"a":\n', /^Unparsable document 2, line 2/],
    ['a: {{ .Values.a }}', /line 1: .*template/],
    ['a: 1\nb: 9007199254740993', /^Invalid document 1, line 2: .*too large/],
    ['{"a":\n-9007199254740993}', /^Invalid document 1, line 2: .*too large/],
    ['{"a":1e999}', /too large/],
    ['a: .inf', /too large/],
    [`a: 1\nb: "${MASK}"`, /^Invalid document 1, line 2: .*mask/],
    [`{"a":\n"${MASK}"}`, /^Invalid document 1, line 2: .*mask/],
    [Buffer.from('a: 1\n---\nb: Zoë', 'latin1'), /^Unparsable document 2, line 3: .*not UTF-8/],
    [Buffer.from('a: 1', 'utf16le'), /line 1: .*UTF-8/],
    ['a: [[[[[1]]]]]', /^TooLarge .*limit of 5 levels/],
    ['['.repeat(50_000) + ']'.repeat(50_000), /^TooLarge .*limit of 5 levels/],
    ['a: &a [[[1]]]\nb: [[*a]]', /^TooLarge document 1, line 2: .*limit of 5 levels/],
    [`k0: &k0 {a: 1}\n${doubling}`, /^TooLarge .*aliases .*limit of 1000 bytes/],
    [`a: &a ${'x'.repeat(600)}\nb: *a\n---\na: &a ${'x'.repeat(600)}\nb: *a`, /^TooLarge document 2/],
    ['a: &a [*a]', /alias with no anchor/],
    ['{}'.repeat(11), /^TooLarge document 11, .*limit of 10 children/],
  ])('case %#', (input, expected) => expect(refusalOf(input)).toMatch(expected));

  test.each(['*tulip', '!tulip', '!tulip!x y', '!<tulip', '"tulip', 'tulip: x: y', '!!int tulip', '[tulip', '@tulip'])(
    'and never the value, as in %s',
    (value) => expect(refusalOf(`password: ${value}\n`)).not.toContain('tulip'),
  );
});

test('nesting at the limit is read', () => {
  expect(valuesOf('a: [[[[1]]]]\n---\n{"a":[[[[1]]]]}')).toEqual([{ a: [[[[1]]]] }, { a: [[[[1]]]] }]);
});

test('any value survives JSON and YAML', () => {
  const roomy = { maxChildren: 10, maxDepth: 100 };
  const values = fc
    .dictionary(fc.string(), fc.jsonValue({ maxDepth: 4 }))
    .map((value) => JSON.parse(JSON.stringify(value)));
  fc.assert(
    fc.property(values, (value) => {
      expect(valuesOf(JSON.stringify(value, null, 1), roomy)).toEqual([value]);
      expect(valuesOf(dump({ value }, { forceQuotes: true, quoteFlowKeys: true, flowLevel: 1 }), roomy)).toEqual([
        { value },
      ]);
    }),
    { seed: 1 },
  );
});

test('any text is read or refused with its location', () => {
  const pieces = fc.constantFrom(
    ...'{ } [ ] , : " \' \\ - ? * & ! | > # % a 1 << --- ... *a &a'.split(' '),
    ' ',
    ': ',
    '\n',
    '\t',
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 14, size: 'max' }), (parts) => {
      expect(refusalOf(parts.join('')) ?? 'read').toMatch(/^read$|^\w+ document \d+, line \d+: /);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
