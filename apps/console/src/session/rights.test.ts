import { whyNot, type Need } from './rights';

const access = [
  { tenant: 'acme', role: 'viewer' },
  { tenant: 'acme', role: 'editor', workspaces: ['stage'] },
  { tenant: 'acme', role: 'owner', workspaces: ['prod'], namespaces: ['shop'] },
  { tenant: 'other', role: 'owner' },
] as const;

test.each<[Need, string | undefined]>([
  [{ role: 'editor', workspace: 'stage', unlimitedIn: ['namespaces'] }, undefined],
  [{ role: 'editor', workspace: 'prod' }, undefined],
  [{ role: 'editor', workspace: 'test' }, 'This needs the role editor, and here you have the role viewer.'],
  [
    { role: 'editor', workspace: 'prod', unlimitedIn: ['namespaces'] },
    'This needs the role editor for all namespaces, and yours is limited.',
  ],
  [{ role: 'viewer', unlimitedIn: ['workspaces', 'namespaces'] }, undefined],
  [
    { role: 'editor', unlimitedIn: ['workspaces', 'namespaces'] },
    'This needs the role editor for all workspaces and namespaces, and yours is limited.',
  ],
])('the role of one access never meets the reach of another: %j', (need, why) => {
  expect(whyNot({ name: 'person', admin: false, access: [...access] as never }, 'acme', need)).toBe(why);
  expect(whyNot({ name: 'admin', admin: true, access: [] }, 'acme', need)).toBeUndefined();
});
