import { checkOverridable } from './overridable';

const pod = (...containers) => ({ metadata: { name: 'web' }, spec: { containers } });
const web = { name: 'web', image: 'web:1' };
const proxy = { name: 'proxy', image: 'proxy:1' };
const before = pod(web, proxy);

test.each([
  ['a named item', '.spec.containers[name="web"].image', pod({ ...web, image: 'web:2' }, proxy)],
  ['any item', '.spec.containers[*].image', pod(web, { ...proxy, image: 'proxy:2' })],
  [
    'a field whose parents are new',
    '.spec.containers[0].resources.limits',
    pod({ ...web, resources: { limits: { cpu: 1 } } }, proxy),
  ],
  ['a new item that the path names', '.spec.containers[name="debug"]', pod(web, proxy, { name: 'debug' })],
  ['everything', '.', pod()],
])('allows %s', (_, path, after) => {
  expect(() => checkOverridable(before, after, [path])).not.toThrow();
});

test.each([
  [
    'another item',
    '.spec.containers[name="web"].image',
    pod(web, { ...proxy, image: 'x' }),
    '.spec.containers[1].image',
  ],
  ['a sibling', '.spec.containers[*].image', pod({ ...web, command: ['sh'] }, proxy), '.spec.containers[0].command'],
  ['a new item', '.spec.containers[*].image', pod(web, proxy, { image: 'x' }), '.spec.containers'],
  ['a dropped item', '.spec.containers[*].image', pod(web), '.spec.containers'],
  ['another order', '.spec.containers[*].image', pod(proxy, web), '.spec.containers[0].name'],
  [
    'a scalar in target of a parent',
    '.spec.extra.size',
    { ...before, spec: { ...before.spec, extra: 1 } },
    '.spec.extra',
  ],
])('refuses %s', (_, path, after, changed) => {
  expect(() => checkOverridable(before, after, [path])).toThrow(`they change ${changed},`);
});
