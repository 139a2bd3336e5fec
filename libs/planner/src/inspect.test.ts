import { Rules } from '@plumbline/drift';
import { printPath } from '@plumbline/model';
import { editsToRecord } from './inspect';

function mapWith(...finalizers: string[]) {
  const owned = Object.fromEntries(finalizers.map((name) => [`v:"${name}"`, {}]));
  const fieldsV1 = { 'f:metadata': { 'f:finalizers': owned } };
  const managedFields = [{ manager: 'plumbline', operation: 'Apply', apiVersion: 'v1', fieldsV1 }];
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web', uid: 'uid', finalizers, managedFields } };
}

const object = mapWith('a.test/first', 'a.test/second');
const declared = { ...object, metadata: { name: 'web', finalizers: object.metadata.finalizers } };
const live = mapWith('a.test/first');
const PATH = '.metadata.finalizers[="a.test/second"]';
const record = { changes: [{ path: PATH }] };
const intent = { type: 'revert', hash: 'hash' };

test.each([
  ['is no edit', {}, []],
  ['is no edit, even if it is on record', { record }, []],
  ['stays listed if it is on record and its revert is unfinished', { record, intent }, [PATH]],
])('a finalizer that was taken off a child which leaves %s', async (_, stored, expected) => {
  const situation = { rules: new Rules(undefined, ['kubectl*'], () => undefined) };
  const subject = { child: { uid: 'uid', status: {}, ...stored }, baseline: { object, declared, kept: [] } };
  const findings = await editsToRecord(situation as never, subject as never, live as never);
  expect(findings.map(({ path }) => printPath(path))).toEqual(expected);
});
