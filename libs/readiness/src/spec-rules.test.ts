import fc from 'fast-check';
import type { ReadinessRule } from '@plumbline/model';
import { unreadinessOf } from './readiness';
import { compileReadiness } from './spec-rules';

const KILN = { apiVersion: 'a.test/v1', kind: 'Kiln' };

function of(rule: Partial<ReadinessRule>, fields: object) {
  const rules = compileReadiness([{ ...KILN, current: 'true', ...rule }]);
  const unready = unreadinessOf({ ...KILN, metadata: { name: 'a', generation: 2 }, ...fields } as never, rules);
  return unready && `${unready.failed ? 'failed: ' : ''}${unready.message}`;
}

const cannot = (cause: string, question = 'current') =>
  `the expression "${question}" of its readiness rule cannot be evaluated: ${cause}`;
const NOT_CURRENT = 'its readiness rule does not say that it is current';

test.each<[Partial<ReadinessRule>, object, string | undefined]>([
  [
    { current: 'status.heat + 1 > spec.heat / 2 && status.heat == 5' },
    { spec: { heat: 9 }, status: { heat: 5 } },
    undefined,
  ],
  [{ current: 'status.share > 0.5 && status.heat >= 0.5' }, { status: { share: 0.75, heat: 1 } }, undefined],
  [{ current: 'status.seen == metadata.generation' }, { status: { seen: 1 } }, NOT_CURRENT],
  [{ current: 'size(status) == 2 && status.a.b == 1' }, { status: { a: { b: 1 }, c: 2 } }, undefined],
  [
    { current: 'status[spec.key] && has(status.a.b)' },
    { spec: { key: 'c' }, status: { a: { b: 1 }, c: true } },
    undefined,
  ],
  [{ current: 'cel.bind(s, status, s.a == 1) && type == "Opaque"' }, { type: 'Opaque', status: { a: 1 } }, undefined],
  [{ current: 'type(status.a) == int && !has(status.constructor)' }, { status: { a: 1 } }, undefined],
  [{ inProgress: 'true', failed: 'true' }, {}, 'its readiness rule says that it is in progress'],
  [{ inProgress: 'false', failed: 'true' }, {}, 'failed: its readiness rule says that it has failed'],
  [{ failed: 'true' }, { status: { observedGeneration: 1 } }, 'its controller has not seen its newest spec'],
  [{}, { status: { observedGeneration: '1', conditions: [{ type: 'Ready', status: 'False' }] } }, undefined],
  [{}, { metadata: { name: 'a', deletionTimestamp: '2026-01-01T00:00:00Z' } }, 'it is being deleted'],
  [{ current: 'false' }, { spec: { suspend: true } }, NOT_CURRENT],
  [{ current: 'status.hot' }, {}, cannot('the field status is missing')],
  [{ failed: 'status.cracked' }, { status: {} }, cannot('the field cracked is missing', 'failed')],
  [{ current: 'status.hot' }, { status: { hot: 'yes' } }, cannot('it gives neither true nor false')],
  [{ current: 'data[data.password] == ""' }, { data: { password: 'sesame' } }, cannot('no such key')],
  [{ current: 'status.heat > 1' }, { status: { heat: 'high' } }, cannot('no such overload')],
  [{ current: 'lists.range(999).all(a, lists.range(99).all(b, true))' }, {}, cannot('it takes more than 30000 steps')],
])('%j on %j: %s', (rule, fields, expected) => {
  expect(of(rule, fields)).toBe(expected);
});

test('only what a rule reads counts against its steps', () => {
  const status = { hot: true, log: Array.from({ length: 40_000 }, () => 1) };
  expect(of({ current: 'status.hot' }, { status })).toBeUndefined();
  expect(of({ current: 'size(status.log) > 0' }, { status })).toBe(cannot('it takes more than 30000 steps'));
});

test('a rule covers its group and kind in any version, and replaces the built-in one', () => {
  const rules = compileReadiness([
    { apiVersion: 'apps/v9', kind: 'Deployment', current: 'true' },
    { apiVersion: 'v1', kind: 'Service', current: 'true' },
  ]);
  expect(rules.covers({ apiVersion: 'v1', kind: 'Service' })).toBe(true);
  expect(rules.covers({ apiVersion: 'serving.knative.dev/v1', kind: 'Service' })).toBe(false);
  expect(unreadinessOf({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a' } }, rules)).toBeUndefined();
  expect(compileReadiness(undefined).covers(KILN)).toBe(false);
});

test.each<[Partial<ReadinessRule>, string, string]>([
  [{ current: 'status.' }, '.readiness[1].current', 'at character'],
  [{ failed: 'frobnicate(status)' }, '.readiness[1].failed', 'frobnicate() is not supported'],
  [{ inProgress: 'size(status)' }, '.readiness[1].inProgress', 'must give true or false'],
  [{ apiVersion: 'a.test' }, '.readiness[1].apiVersion', 'a group and a version'],
  [{ apiVersion: 'a.test/v2', kind: 'Kiln' }, '.readiness[1]', 'an earlier rule is for Kiln.a.test too'],
])('%j is refused at %s', (rule, path, message) => {
  const first = { ...KILN, current: 'true' };
  expect(() => compileReadiness([first, { ...first, kind: 'Oven', ...rule }])).toThrow(
    expect.objectContaining({ code: 'Invalid', errors: [{ path, message: expect.stringContaining(message) }] }),
  );
});

test('all rules share one budget for compiling', () => {
  const current = `[${'a.b, '.repeat(700)}1] == []`;
  const rules = Array.from({ length: 50 }, (_, index) => ({ ...KILN, kind: `K${index}`, current }));
  expect(() => compileReadiness(rules)).toThrow('compiling the readiness rules takes more than');
});

test('no rule throws on an object, or quotes one of its values', () => {
  const secret = fc.constantFrom('sesame', '(sesame', '73313', 73313, 73313.5, ['sesame'], { sesame: 73313 }, null);
  const current = fc.constantFrom(
    ...`data[data.a] data.a.b [1][data.a]==1 [1].slice(0,data.a)==[] int(data.a)==1 double(data.a)==1.0 bool(data.a)
      "a".matches(data.a) timestamp(data.a)==timestamp(0) duration(data.a)==duration("1s") "a".charAt(data.a)==""
      data.a+1==2 data.a.all(k,data[k]) data.a*9223372036854775807==1 data.a.format([])=="" {data.a:1,data.b:2}=={}
      json.unmarshal(data.a) data.a?true:false !data.a data.a||data.b "a".substring(data.a)==""`.split(/\s+/),
  );
  const property = fc.property(current, secret, secret, (source, a, b) => {
    expect(of({ current: source }, { data: { a, b } }) ?? '').not.toMatch(/sesame|73313/);
  });
  fc.assert(property, { seed: 8, numRuns: 400 });
});
