// One composer is killed while each of many compositions is held at another step of its work. A second takes over.
import type { Change } from '@plumbline/model';
import { eventually, freshSettings, sharedCluster, startKubeRelay, startReplica } from '../support';
import type { Fault, KubeRelay, RelayedRequest, Settings } from '../support';
import { lapseIntents, lapseLeases, query } from './database';
import { Sample, type Setting, type Values } from './sample';

interface Work {
  given?: Values;
  /** The rest of the given spec. */
  spec?: object;
  act(sample: Sample): Promise<unknown>;
  /** The request for the child `a` that is held, before and after the server carries it out. */
  verb: RelayedRequest['verb'];
  /** While no composer runs. */
  meanwhile?(sample: Sample): Promise<unknown>;
  check(sample: Sample, hasLanded: boolean): Promise<void>;
}

const historyOfA = async (sample: Sample) =>
  (await sample.history()).filter((entry) => entry.endsWith(' a')).map((entry) => entry.slice(0, -2));

const endsAs =
  (values: Values, history: string[]) =>
  async (sample: Sample): Promise<void> => {
    await sample.settles(values);
    expect(await historyOfA(sample)).toEqual(history);
    expect(await sample.drift()).toEqual([]);
  };

const create = { act: (sample: Sample) => sample.submit({ a: '1' }), verb: 'apply' } as const;
const update = { given: { a: '1' }, act: (sample: Sample) => sample.submit({ a: '2' }), verb: 'apply' } as const;
const revert = { given: { a: '1' }, act: (sample: Sample) => sample.edit('a') };
const prune = {
  given: { a: '1', b: '1' },
  act: (sample: Sample) => sample.submit({ b: '1' }),
  verb: 'delete',
} as const;

/** The entries of `a` after its first, each with its revision and the values that it changed. */
const updatesOf = async (sample: Sample): Promise<string[]> =>
  (await sample.entries(/^child/))
    .filter(({ child }) => child.name === 'a')
    .slice(1)
    .map(({ type, generation, changes = [] }) =>
      [type, generation, ...changes.map(({ found, expected }: Change) => `${found}>${expected}`)].join(' '),
    );

const overtakenBy = (values: Values, ifLanded: string[], ifNot: string[]): Work => ({
  ...update,
  meanwhile: (sample) => sample.submit(values),
  async check(sample, hasLanded) {
    await sample.settles(values);
    expect(await updatesOf(sample)).toEqual(hasLanded ? ['child.updated 2 1>2', ...ifLanded] : ifNot);
    expect(await sample.drift()).toEqual([]);
  },
});

/** The time of an apply in managedFields has whole seconds. */
async function afterItsSecond(sample: Sample): Promise<void> {
  const { time } = (await sample.child('a')).metadata.managedFields[0];
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(time) + 1000));
}

const WAITING = { 'plumbline.dev/wave': '1' };
const NEVER_READY = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'claim' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: 'absent' },
};

const adoption = {
  verb: 'apply',
  async act(sample: Sample) {
    const object = { metadata: { name: 'a' }, data: { value: '0' } };
    await setting.cluster.ok('POST', `/api/v1/namespaces/${sample.name}/configmaps`, object);
    await sample.submit({ a: '1' }, { adopt: true });
  },
} as const;

/** A first write is followed by an edit, if it has landed, and then by a revision. */
const editedThen = (values: Values, ending: string): Pick<Work, 'meanwhile' | 'check'> => ({
  async meanwhile(sample) {
    if ((await sample.child('a'))?.data.value === '1') await sample.edit('a');
    await sample.submit(values, { adopt: true });
  },
  async check(sample, hasLanded) {
    await sample.condition('Applied', 'True');
    const records = hasLanded ? [`a ${ending} kubectl-edit,kubectl-edit`] : [];
    await eventually(async () => expect(await sample.drift()).toEqual(records));
  },
});

const removeValue = ({ name }: Sample) =>
  setting.cluster.ok('PATCH', `/api/v1/namespaces/${name}/configmaps/a`, { data: { value: null } });

const recordsRemoval = (values: Values) => async (sample: Sample) => {
  await eventually(async () => expect(await sample.drift()).toEqual(['a reverted none']));
  await sample.settles(values);
  expect(await sample.history(/^drift/)).toEqual(['drift.detected a', 'drift.reverted a']);
};

const annotations = { 'plumbline.dev/recreate': 'true' };
const RECREATING = {
  overrides: [{ target: { kind: 'ConfigMap' }, patch: { immutable: true, metadata: { annotations } } }],
};

/** A blueprint whose `a` reads a Secret, by way of another child. */
async function submitBlueprint({ route, name }: Sample, value: string): Promise<void> {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { key: 'hush' } };
  const data = { value: '${schema.spec.value}', copy: '${schema.spec.value + string(key.data.key)}' };
  const resources = [
    { id: 'key', template: secret },
    { id: 'a', template: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data } },
  ];
  await setting.api.ok('PUT', `/v1/tenants/acme/blueprints/${name}`, {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name },
    spec: { schema: { apiVersion: 'v1alpha1', kind: 'OneMap', spec: { value: 'string' } }, resources },
  });
  await setting.api.ok('PUT', route, { blueprint: { name }, values: { value }, namespace: name });
}

const WORK: Record<string, Work> = {
  'a create': { ...create, check: endsAs({ a: '1' }, ['child.created']) },
  'a create that the next revision drops': {
    ...create,
    meanwhile: (sample) => sample.submit({ b: '1' }),
    check: (sample, hasLanded) => endsAs({ b: '1' }, hasLanded ? ['child.created', 'child.pruned'] : [])(sample),
  },
  'a create that the next revision changes': {
    ...create,
    meanwhile: (sample) => sample.submit({ a: '2' }),
    async check(sample, hasLanded) {
      await sample.settles({ a: '2' });
      const entries = (await sample.entries(/^child/)).map(({ type, generation }) => `${type} ${generation}`);
      expect(entries).toEqual(hasLanded ? ['child.created 1', 'child.updated 2'] : ['child.created 2']);
    },
  },
  'a create of a child that is then edited': {
    ...create,
    meanwhile: async (sample) => (await sample.child('a')) && sample.edit('a'),
    check: (sample, hasLanded) => (hasLanded ? sample.revertsOnce('a') : sample.settles({ a: '1' })),
  },
  'a create of a child that then loses a field': {
    ...create,
    meanwhile: async (sample) => (await sample.child('a')) && removeValue(sample),
    check: (sample, hasLanded) => (hasLanded ? recordsRemoval({ a: '1' })(sample) : sample.settles({ a: '1' })),
  },
  'a create with a field that the server drops': {
    ...create,
    act: (sample) => sample.submit({ a: '1' }, { overrides: [{ target: { name: 'a' }, patch: { binaryData: {} } }] }),
    check: endsAs({ a: '1' }, ['child.created']),
  },
  'a create whose managedFields are then wiped': {
    ...create,
    async meanwhile(sample) {
      const child = await sample.child('a');
      const wipe = { metadata: { managedFields: [{}] } };
      if (child) await setting.cluster.ok('PATCH', `/api/v1/namespaces/${child.metadata.namespace}/configmaps/a`, wipe);
    },
    check: endsAs({ a: '1' }, ['child.created']),
  },
  'an update': { ...update, check: endsAs({ a: '2' }, ['child.created', 'child.updated']) },
  'an update that the next revision changes': overtakenBy({ a: '3' }, ['child.updated 3 2>3'], ['child.updated 3 1>3']),
  'an update that the next revision takes back': overtakenBy({ a: '1' }, ['child.updated 3 2>1'], []),
  'an update that the next revision drops': overtakenBy({ b: '1' }, ['child.pruned 3'], ['child.pruned 3']),
  'an update that only removes a field, and that the next revision takes back': {
    given: { a: '1' },
    verb: 'apply',
    async act(sample) {
      // Only the time in managedFields tells this removal from someone else's.
      await afterItsSecond(sample);
      await sample.submit({ a: '1' }, { overrides: [{ target: { name: 'a' }, patch: { data: null } }] });
    },
    meanwhile: (sample) => sample.submit({ a: '1' }),
    async check(sample, hasLanded) {
      await sample.settles({ a: '1' });
      const entries = (await sample.entries(/^child.updated/)).map(({ generation, changes }) => [generation, changes]);
      const removedAndAdded = [
        [2, [{ path: '.data', change: 'removed' }]],
        [3, [{ path: '.data', change: 'added' }]],
      ];
      expect(entries).toMatchObject(hasLanded ? removedAndAdded : []);
    },
  },
  "an update's claim of an edit, which the next revision overtakes": {
    given: { a: '1' },
    spec: { mode: 'report' },
    verb: 'patch',
    async act(sample) {
      await sample.edit('a');
      await eventually(async () => expect(await sample.drift()).toHaveLength(1));
      await sample.submit({ a: '2' }, { mode: 'report' });
    },
    meanwhile: (sample) => sample.submit({ a: '3' }),
    async check(sample) {
      await sample.settles({ a: '3' });
      expect(await updatesOf(sample)).toEqual(['child.updated 3 1>3']);
    },
  },
  'an update of a child that is then edited, while the next revision waits': {
    ...update,
    // The edit would wipe out the only trace of an update of that value alone, unless the time in managedFields has moved on.
    act: (sample) => afterItsSecond(sample).then(() => update.act(sample)),
    async meanwhile(sample) {
      await sample.edit('a');
      const metadata = { name: 'a', annotations: WAITING };
      const manifests = [NEVER_READY, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value: '3' } }];
      await sample.submit({}, { manifests });
    },
    async check(sample, hasLanded) {
      await sample.revertsOnce('a');
      expect(await sample.live()).toEqual({ a: hasLanded ? '2' : '1' });
      const entries = (await sample.entries(/^child.updated/)).map(({ generation, object }) => [
        generation,
        object.data,
      ]);
      expect(entries).toEqual(hasLanded ? [[2, { value: '2' }]] : []);
      expect(await updatesOf(sample)).toEqual(hasLanded ? ['child.updated 2 1>2'] : []);
      const [{ changes }] = await sample.records();
      expect(changes).toContainEqual(expect.objectContaining({ found: 'edited', expected: hasLanded ? '2' : '1' }));
    },
  },
  "a blueprint's create that the next revision changes": {
    verb: 'apply',
    act: (sample) => submitBlueprint(sample, '1'),
    meanwhile: (sample) => submitBlueprint(sample, '2'),
    async check(sample, hasLanded) {
      await sample.condition('Applied', 'True');
      const entries = (await sample.entries(/^child/)).filter(({ child }) => child.name === 'a');
      const applied = entries.map(({ generation, object }) => `${generation} ${object.data.value}`);
      expect(applied).toEqual(hasLanded ? ['1 1', '2 2'] : ['2 2']);
      expect(JSON.stringify(entries)).not.toContain('hush');
    },
  },
  'a create that is edited and then dropped': { ...create, ...editedThen({ b: '1' }, 'resolved') },
  'an adoption that is edited and then dropped': { ...adoption, ...editedThen({ b: '1' }, 'resolved') },
  'an adoption that is edited and then changed': { ...adoption, ...editedThen({ a: '2' }, 'reverted') },
  'an adoption that the next revision changes': {
    ...adoption,
    meanwhile: (sample) => sample.submit({ a: '2' }, { adopt: true }),
    async check(sample, hasLanded) {
      await sample.settles({ a: '2' });
      const entries = (await sample.entries(/^child/)).map(({ type, generation }) => `${type} ${generation}`);
      expect(entries).toEqual(hasLanded ? ['child.adopted 1', 'child.updated 2'] : ['child.adopted 2']);
    },
  },
  'an update of a child that is then edited': {
    ...update,
    meanwhile: (sample) => sample.edit('a'),
    check: (sample) => sample.settles({ a: '2' }).then(() => sample.revertsOnce('a')),
  },
  'an update of a child that then loses a field': {
    ...update,
    meanwhile: removeValue,
    check: recordsRemoval({ a: '2' }),
  },
  'an update of a child that is then deleted': {
    ...update,
    meanwhile: (sample) => sample.deleteChild('a'),
    async check(sample) {
      await sample.settles({ a: '2' });
      expect(await sample.drift()).toEqual(['a reverted none']);
    },
  },
  "a revert's claim": { ...revert, verb: 'patch', check: (sample) => sample.revertsOnce('a') },
  "a revert's apply": { ...revert, verb: 'apply', check: (sample) => sample.revertsOnce('a') },
  'a revert that a revision overtakes': {
    ...revert,
    verb: 'apply',
    meanwhile: (sample) => sample.submit({ a: '2' }),
    check: (sample) => sample.settles({ a: '2' }).then(() => sample.revertsOnce('a')),
  },
  'the revert of a deletion': {
    given: { a: '1' },
    act: (sample) => sample.deleteChild('a'),
    verb: 'apply',
    async check(sample) {
      await sample.settles({ a: '1' });
      expect(await historyOfA(sample)).toEqual(['child.created', 'drift.detected', 'drift.reverted']);
    },
  },
  'the delete that makes a child anew': {
    given: { a: '1' },
    spec: RECREATING,
    act: (sample) => sample.submit({ a: '2' }, RECREATING),
    verb: 'delete',
    async check(sample) {
      await sample.settles({ a: '2' });
      expect(await sample.drift()).toEqual([]);
    },
  },
  'a prune': { ...prune, check: endsAs({ b: '1' }, ['child.created', 'child.pruned']) },
  'a prune that the next revision takes back': {
    ...prune,
    meanwhile: (sample) => sample.submit({ a: '1', b: '1' }),
    check: (sample, hasLanded) =>
      endsAs({ a: '1', b: '1' }, hasLanded ? ['child.created', 'child.recreated'] : ['child.created'])(sample),
  },
  'a delete': {
    given: { a: '1' },
    act: (sample) => sample.remove(),
    verb: 'delete',
    async check(sample) {
      await sample.isGone();
      expect(await sample.live()).toEqual({});
      expect(await sample.history(/pruned|deleted/)).toEqual(['child.pruned a', 'composition.deleted']);
    },
  },
  'a release': {
    given: { a: '1' },
    act: (sample) => sample.remove('?children=orphan'),
    verb: 'patch',
    async check(sample) {
      await sample.isGone();
      expect((await sample.child('a')).metadata.labels).toBeUndefined();
      expect(await historyOfA(sample)).toEqual(['child.created', 'child.released']);
    },
  },
};

const FAULTS: [string, Fault][] = [
  ['before', 'hold request'],
  ['after', 'hold reply'],
];
const CASES = Object.entries(WORK).flatMap(([name, work]) =>
  FAULTS.map(([when, fault]) => ({ title: `${when} ${name}`, work, fault })),
);

let settings: Settings;
let setting: Setting;
let relay: KubeRelay;
const samples = new Map<string, Sample>();

beforeAll(async () => {
  settings = await freshSettings({ PLUMBLINE_WORKSPACE_CONCURRENCY: '64' });
  const cluster = await sharedCluster();
  const [{ api }, doomed, account] = await Promise.all([
    startReplica(settings, ['--role', 'api']),
    startReplica(settings, ['--role', 'composer']),
    cluster.account(),
  ]);
  relay = await startKubeRelay(cluster);
  setting = { api, cluster, workspace: await api.register('acme', 'prod', account.kubeconfig({ server: relay.url })) };
  const forEach = (step: (sample: Sample, one: (typeof CASES)[number]) => unknown) =>
    Promise.all(CASES.map((one) => step(samples.get(one.title)!, one)));

  await Promise.all(
    CASES.map(async ({ title, work }) => samples.set(title, await Sample.create(setting, work.given, work.spec))),
  );
  await forEach(async (sample, { work, fault }) => {
    const trap = relay.trap(sample.request(work.verb, 'a'), fault);
    await work.act(sample);
    await eventually(() => expect(trap.caught).toHaveLength(1));
  });
  await doomed.kill();
  await forEach((sample, { work }) => work.meanwhile?.(sample));
  await Promise.all([lapseLeases(settings), lapseIntents(settings)]);
  await startReplica(settings, ['--role', 'composer']);
}, 240_000);

test.each(CASES)('kill -9 $title leaks, loses and doubles nothing', ({ title, work, fault }) =>
  work.check(samples.get(title)!, fault === 'hold reply'),
);

test('no intent is left, and the history is whole', async () => {
  expect(await query(settings, 'SELECT name, intent FROM children WHERE intent IS NOT NULL')).toEqual([]);
  expect((await setting.api.ok('GET', '/v1/tenants/acme/history/verify')).intact).toBe(true);
});
