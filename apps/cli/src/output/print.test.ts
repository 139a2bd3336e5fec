import fc from 'fast-check';
import { load } from 'js-yaml';
import { ageOf } from './cells';
import { csvOf, documentOf, tableOf } from './print';

const nasty = fc.string({
  unit: fc.constantFrom(...'a "\'\\#:\n\r\t\x00\x07\x1b\x7f\x85\x9b\u202e\u2066\u2028é漢😀'),
});
const settings = { seed: 1, numRuns: 300 };
const ACTS_ON_A_TERMINAL = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028]/u;

test('no format passes on a control code, and a cell stays on its line', async () => {
  await fc.assert(
    fc.asyncProperty(nasty, async (text) => {
      for (const output of [await tableOf([{ a: `x${text}` }]), await csvOf([{ a: `x${text}` }])]) {
        expect(output).not.toMatch(ACTS_ON_A_TERMINAL);
        expect(output.trimEnd().split('\n')).toHaveLength(2);
      }
    }),
    settings,
  );
});

test.each([
  ['json', JSON.parse, ACTS_ON_A_TERMINAL],
  ['yaml', load, /(?![\n\t])\p{Cc}/u],
])('%s escapes control codes, and still reads back as the same data', async (format, parse, forbidden) => {
  await fc.assert(
    fc.asyncProperty(nasty, async (text) => {
      const output = await documentOf({ [`k${text}`]: text }, format);
      expect(output).not.toMatch(forbidden);
      expect(parse(output)).toEqual({ [`k${text}`]: text });
    }),
    settings,
  );
});

test('YAML quotes what kubectl would read as another type', async () => {
  expect(await documentOf(['on', '0644', 'no'], 'yaml')).toBe("- 'on'\n- '0644'\n- 'no'\n");
});

test('a CSV cell never becomes a formula', async () => {
  expect(await csvOf([{ a: '=1+1', b: '+1', c: '-1', d: '@SUM(A1)', e: 'a,b' }], false)).toBe(
    `'=1+1,'+1,'-1,'@SUM(A1),"a,b"\n`,
  );
});

test('columns line up, wide characters included, and a value keeps its spaces', async () => {
  const rows = [
    { name: '漢字', value: '"a  b"' },
    { name: 'abcde', value: undefined },
  ];
  expect(await tableOf(rows)).toBe('NAME   VALUE\n漢字   "a  b"\nabcde  -\n');
});

test('an age is in the largest unit of which it has two', () => {
  const ages = [-5, 119, 120, 7200, 172_800].map((seconds) => ageOf(new Date(0), seconds * 1000));
  expect(ages).toEqual(['0s', '119s', '2m', '2h', '2d']);
});
