import fc from 'fast-check';
import { compose, configMap, definition, resultOf } from '../test/samples';

test.each<[string, unknown]>([
  ['1 + 2 * 3 - -1', 8],
  ['(1 + 2) * 3 / 2 % 3', 1],
  ['!(1 > 2) && (false || 2.5 >= 2)', true],
  ['true ? r"a\\b" : "c"', 'a\\b'],
  ['[1, "a", {"b": [null]}] + [2u]', [1, 'a', { b: [null] }, 2]],
  ['{"constructor": 1, "prototype": 2}.constructor', 1],
  ['{1: "a"}[1]', 'a'],
  ['[{"a": 1}] == [{"a": 1}] && "a" in {"a": 1} && 2 in [1, 2]', true],
  ['type(1) == int && type("") != list', true],
  ['has([{"a": 1}][0].a) && !has(schema.spec.it.b)', true],
  ['schema.spec.it.?a.b.orValue("none")', 'none'],
  ['schema.spec.it.?a', null],
  ['[1][?3].or(optional.of(7)).value()', 7],
  ['cel.bind(list, [3, 1, 2], list.sort() + list.reverse())', [1, 2, 3, 2, 1, 3]],
  ['[1, 2, 3].map(n, n > 1, n * n).filter(n, n < 9)', [4]],
  ['[1, 2].all(n, n > 0) && [1, 2].exists_one(n, n > 1) && [5, 6].existsOne(i, n, i == 1)', true],
  ['[{}, {"a": 1}].exists(m, m.a == 1)', true],
  ['{"a": 1, "b": 2}.transformMap(k, v, v > 1, v * 10)', { b: 20 }],
  ['["x", "y"].transformList(i, v, v + string(i))', ['x0', 'y1']],
  ['{"a": "b"}.transformMapEntry(k, v, {v: k})', { b: 'a' }],
  ['["ccc", "a", "bb"].sortBy(s, size(s))', ['a', 'bb', 'ccc']],
  ['[[1, [2]], [1]].flatten(2).distinct()', [1, 2]],
  ['[lists.range(4).slice(1, 3).sum(), [2, 1].min(), [2.5, 1].max(), [1, 2, 1].lastIndexOf(1)]', [3, 1, 2.5, 2]],
  ['lists.removeAtIndex(lists.insertAtIndex(lists.setAtIndex([1, 2], 0, 9), 2, 3), 1)', [9, 3]],
  ['{"a": {"b": 1}}.merge({"a": {"c": 2}})', { a: { c: 2 } }],
  ['{"a": {"b": 1, "l": [1]}}.deepMerge({"a": {"l": [2]}})', { a: { b: 1, l: [2] } }],
  ['"a.b.c".split(".", 2) + "hé".split("")', ['a', 'b.c', 'h', 'é']],
  ['["aaa".replace("a", "$&", 2), "ab".replace("", "-"), "ab".replace("", "-", 1)]', ['$&$&a', '-a-b-', '-ab']],
  ['" Éa ".trim().lowerAscii().upperAscii().reverse().charAt(0) + "abc".substring(1)', 'Abc'],
  ['"%s:%d %.2f %x%%".format(["a", 80, 1.5, 255])', 'a:80 1.50 ff%'],
  ['["a1b22".find("[0-9]+"), "a1b22".findAll("[0-9]+").join("+"), "abab".indexOf("b", 2)]', ['1', '1+22', 3]],
  ['"web-1".matches("^[a-z]+-\\\\d$") && !matches("a", "b")', true],
  ['string(base64.decode(base64.encode(b"hi")))', 'hi'],
  ['"%x".format([hash.fnv64a("foobar")])', '85944171f73967e8'],
  ['"%x".format([hash.md5("abc")])', '900150983cd24fb0d6963f7d28e17f72'],
  ['hash.sha256("abc")', 'ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0='],
  ['random.seededInt(10, 1010, "abc")', Number(10n + (0xba7816bf8f01cfean % 1000n))],
  ['random.seededString(2, "abc")', (0xba7816bf % 36).toString(36) + (0x8f01cfea % 36).toString(36)],
  ['json.marshal({"b": "<", "a": [1]})', '{"a":[1],"b":"\\u003c"}'],
  ['json.unmarshal("[1]")[0] + 1', 2],
  ['quantity("1Gi").sub(quantity("512Mi")).add(1).asInteger()', 536870913],
  ['quantity("500m").isLessThan(quantity("1")) && quantity("1e3") == quantity("1k") && !isQuantity("1kb")', true],
  [
    '[duration("90m"), duration("1.5s"), timestamp("2026-01-02T03:04:00Z") + duration("10s")]',
    ['1h30m0s', '1.5s', '2026-01-02T03:04:10Z'],
  ],
  ['[string(duration("1m")), int(timestamp("1970-01-01T00:01:00Z")), int(3u)]', ['60s', 60, 3]],
  ['{"a": omit(), "b": [1, omit()]}', { b: [1] }],
  ['"}" + \'{\' + "${HOME}"', '}{${HOME}'],
])('%s', async (expression, expected) => {
  expect(await resultOf(expression)).toEqual(expected);
});

test.each([
  ['1 +', 'Unexpected token: EOF at character 4'],
  ['nobody.a', 'unknown variable nobody'],
  ['frobnicate(1)', 'the function frobnicate() is not supported'],
  ['semver("1.0.0")', 'the function semver() is not supported'],
  ['math.least(1, 2)', 'the function math.least() is not supported'],
  ['timestamp(0).getHours("UTC")', 'with a time zone is not supported'],
  ['base64.encode("text")', "no matching overload for 'base64.encode(string)'"],
  ['"a".matches("(?=a)")', 'error parsing regexp'],
  ['1 + "a"', 'no such overload'],
  ['dyn(b"ab").map(i, i)', 'only a list or a map can be iterated'],
  ['dyn(optional.of([1])).all(n, false)', 'only a list or a map can be iterated'],
  ['optional.of(1).optMap(x, x)', 'the function optMap() is not supported'],
  ['cel.bind(1, 2)', 'cel.bind'],
  ['map(1)', 'no matching overload'],
  ['1 / 0', 'division by zero'],
  ['9007199254740993', 'too large to keep exactly'],
  ['{1: 2}', 'keys are not strings'],
  ['[1].slice(0, 2)', 'out of range'],
  ['base64.decode("a*b")', 'not base64'],
  ['quantity("1")', 'no JSON form'],
])('%s is refused', async (expression, message) => {
  await expect(resultOf(expression)).rejects.toMatchObject({
    code: 'Invalid',
    errors: [{ path: '.spec.resources[0].template.data', message: expect.stringContaining(message) }],
  });
});

const doubled = (seed: string, step: string, times: number, result = 'x') =>
  `cel.bind(x, ${seed}, ${`cel.bind(x, ${step}, `.repeat(times)}${result}${')'.repeat(times + 1)}`;

test.each([
  ['nested loops', 'cel.bind(l, lists.range(999), l.all(a, l.all(b, l.all(c, true))))'],
  ['nested loops whose error is swallowed', 'cel.bind(l, lists.range(999), l.all(a, l.all(b, true))) || true'],
  ['a loop of swallowed errors', 'lists.range(9999).exists(n, 1 / 0 == 1 || false)'],
  ['a huge range', 'lists.range(9999999999)'],
  ['a huge seeded string', 'random.seededString(9999999999, "a")'],
  ['a doubling string', doubled('"aaaaaaaa"', 'x + x', 25)],
  ['a doubling list', doubled('[1]', 'x + x', 25)],
  ['a list that shares its halves', doubled('[1]', '[x, x]', 25)],
  ['comparing such lists', doubled('[1]', '[x, x]', 25, '[x] == [x]')],
  ['a squaring replace', 'cel.bind(s, random.seededString(90000, "a"), s.replace("", s))'],
  ['a slow search', 'cel.bind(s, random.seededString(400000, "a"), s.lastIndexOf(s.substring(200000) + "!"))'],
  ['a large pattern on a long text', 'random.seededString(90000, "a").matches("[a-z0-9]{1000}!")'],
  ['a slow duration', 'duration(lists.range(3000).map(n, "1").join())'],
])('%s ends at a limit', async (_name, expression) => {
  await expect(resultOf(expression)).rejects.toThrow(/takes more than \d+ steps|has at most \d+ characters/);
});

test('a pattern that would backtrack is simply answered', async () => {
  expect(await resultOf(`"${'a'.repeat(200)}!".matches("^(a+)+$")`)).toBe(false);
});

test('many cheap expressions share one budget, and let other work run in between', async () => {
  const data = { a: '${string(size(lists.range(50000)))}' };
  const many = configMap('many', data, { forEach: [{ n: '${lists.range(1000)}' }] }, 'a${string(n)}');
  let turns = 0;
  let timer = setImmediate(function count() {
    turns++;
    timer = setImmediate(count);
  });
  await expect(compose(definition([many]))).rejects.toThrow('evaluating the blueprint takes more than');
  clearImmediate(timer);
  expect(turns).toBeGreaterThan(10);
});

const SEEDED = { seed: 8, numRuns: 150 };

test('any JSON passes through an expression unchanged', async () => {
  const property = fc.asyncProperty(fc.jsonValue({ maxDepth: 3 }), async (generated) => {
    const value = JSON.parse(JSON.stringify({ value: generated }));
    expect(JSON.stringify(await resultOf('schema.spec.it', value))).toBe(JSON.stringify(value));
  });
  await fc.assert(property, SEEDED);
});

test('rewriting keeps the meaning of arithmetic', async () => {
  const { sum } = fc.letrec<{ sum: string }>((tie) => ({
    sum: fc.oneof(
      { maxDepth: 3 },
      fc.nat(9).map(String),
      fc
        .tuple(tie('sum'), fc.constantFrom(' + ', ' - ', ' * ', ' - -'), tie('sum'))
        .map((parts) => parts.join('').replace(/--/g, '- -')),
      tie('sum').map((inner) => `(${inner})`),
    ),
  }));
  const property = fc.asyncProperty(sum, async (text) => {
    expect(await resultOf(text)).toBe(new Function(`return ${text}`)() + 0);
  });
  await fc.assert(property, SEEDED);
});

test('any run of tokens gives a result or a refusal, never a crash', async () => {
  const tokens = fc.constantFrom(
    ...'1 2.0 "a" b"a" null x schema.spec.it [ ] [1] {"a":1} ( ) , . .a .?a [?0] + == in ? : ! || has( size( .map(x, .join( .sort() omit() int'.split(
      ' ',
    ),
  );
  const property = fc.asyncProperty(fc.array(tokens, { minLength: 1, maxLength: 6 }), async (parts) => {
    const code = await resultOf(parts.join(' ')).then(
      () => 'Invalid',
      (error) => error.code ?? error,
    );
    expect(code).toBe('Invalid');
  });
  await fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
