import { KubeError } from '@plumbline/kube';
import { immutableMessage } from './immutable-fields';

const invalid = (field: string, message: string) => ({
  field,
  reason: 'FieldValueInvalid',
  message: `Invalid value: ${message}`,
});
const refusal = (...causes: ReturnType<typeof invalid>[]) => new KubeError('Invalid', 'all of it', causes);
const claim = (spec: object, annotations?: Record<string, string>) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'a', annotations },
  spec: spec as never,
});
const WHOLE_SPEC = {
  field: 'spec',
  reason: 'FieldValueForbidden',
  message: 'Forbidden: spec is immutable after creation\n- a\n+ b',
};

test('a value that only says "immutable" is another refusal', () => {
  expect(immutableMessage(refusal(invalid('spec.mode', '"immutable": must be a number')), [])).toBeUndefined();
});

test('the other causes stay, without their values', () => {
  const error = refusal(
    invalid('spec.template', '{"a": "b"}: field is immutable'),
    invalid('spec.x', '{"a": "b"}: is too long'),
  );
  expect(immutableMessage(error, [])).toMatch(/^spec\.template is immutable: [^{]*; also spec\.x: is too long$/);
});

test('where the server names only the spec, the fields that differ are found, and a loss of data is told', () => {
  const objects = [
    claim({ storageClassName: 'b', resources: 2, modes: [{}] }),
    undefined,
    claim({ storageClassName: 'a', modes: [{ a: 1 }] }),
  ];
  expect(immutableMessage(refusal(WHOLE_SPEC), objects)).toMatch(
    /^spec\.storageClassName is immutable: .*loses its data$/,
  );
});

test('a child that has the annotation is not told to get it', () => {
  const objects = [claim({}, { 'plumbline.dev/recreate': 'true' })];
  expect(immutableMessage(refusal(WHOLE_SPEC), objects)).toMatch(
    /^spec is immutable: plumbline\.dev\/recreate does not apply/,
  );
});
