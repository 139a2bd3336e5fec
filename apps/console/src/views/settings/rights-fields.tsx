// What a token and a grant have in common: a role, its reach, and an end.
import type { ReactNode } from 'react';
import type { Role } from '../../api/types';
import { useWhyNot } from '../../session/caller';
import { Choice, Field, type Values } from '../../ui/form';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';

export interface Rights {
  role: Role;
  workspaces?: string[];
  namespaces?: string[];
  expiresAt?: string;
}

const ROLES: [Role, string][] = [
  ['viewer', 'Viewer: changes nothing'],
  ['editor', 'Editor: also applies, pauses and deletes'],
  ['owner', 'Owner: also manages workspaces and access'],
  ['reporter', 'Reporter: only sends audit events'],
];

export function RightsFields(): ReactNode {
  const isScoped = useWhyNot({ role: 'owner', unlimitedIn: ['workspaces'] }) !== undefined;
  return (
    <>
      <Choice label="Role" name="role" choices={ROLES} />
      <div className="side-by-side">
        <Field
          label="Workspaces"
          name="workspaces"
          required={isScoped}
          hint={`Divided by commas. ${isScoped ? 'From among your own.' : 'Empty means all.'}`}
        />
        <Field label="Namespaces" name="namespaces" hint="Divided by commas. Empty means all." />
      </div>
      <Field
        label="Expires"
        name="expiresAt"
        type="datetime-local"
        max="9999-12-31T23:59"
        hint="It cannot outlast your own access."
      />
    </>
  );
}

export function rightsOf(values: Values): Rights {
  const expiresAt = values.optional('expiresAt');
  return {
    role: ROLES.find(([role]) => role === values.text('role'))![0],
    workspaces: values.words('workspaces'),
    namespaces: values.words('namespaces'),
    expiresAt: expiresAt && new Date(expiresAt).toISOString(),
  };
}

const listed = (noun: string, names: string[]): string => `${noun}${names.length === 1 ? '' : 's'} ${names.join(', ')}`;

export function reachOf({ workspaces, namespaces }: Rights): string {
  const where = workspaces ? listed('workspace', workspaces) : 'all workspaces';
  return namespaces ? `${listed('namespace', namespaces)} of ${where}` : where;
}

export const RIGHTS_COLUMNS: Column<Rights>[] = [
  { title: 'Role', width: 'fit', cell: ({ role }) => role },
  { title: 'Reach', cell: reachOf },
  { title: 'Expires', width: 'fit', cell: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'never') },
];
