import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { C, rest } from '../../api/client';
import { readAll } from '../../api/pages';
import type { AcceptedEdit } from '../../api/types';
import { childKey, childName, childPlace, counted } from '../../text/names';
import { DialogForm, useSnapshot } from '../../ui/dialog';
import { FieldPath } from '../../ui/field-path';
import { Loaded } from '../../ui/loaded';
import { Names } from '../../ui/names';
import type { Subject } from './subject';

/** The service drops by kind and name, in whatever namespace, and all that lies below the path. */
function goesWith(edit: AcceptedEdit, { child, path }: AcceptedEdit): boolean {
  const isBelow = path.startsWith(`${edit.path}.`) || path.startsWith(`${edit.path}[`);
  return childName(child) === childName(edit.child) && (path === edit.path || isBelow);
}

export function Dropping({ path, shown, edit }: Subject & { edit: AcceptedEdit }): ReactNode {
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const all = useQuery({
    queryKey: ['all accepted edits', path],
    queryFn: () => readAll((query) => rest.GET(`${C}/accepted`, { params: { path, query } })),
    ...ONCE,
  });
  const drop = async (): Promise<string> => {
    await rest.DELETE(`${C}/accepted`, {
      params: { path, header, query: { path: [edit.path], child: childName(edit.child) } },
    });
    return 'The accepted edit is dropped.';
  };
  const going = all.data?.filter((other) => goesWith(edit, other)) ?? [];
  return (
    <DialogForm confirm="Drop" isDanger whyNot={going.length ? undefined : 'No edit is named.'} act={drop}>
      <Loaded query={all}>
        {() => (
          <>
            <p>A new revision drops {counted(going.length, 'accepted edit')}, and the manifests count there again.</p>
            <Names>
              {going.map((one) => (
                <li key={childKey(one.child) + one.path}>
                  {childName(one.child)} <span className="muted">{childPlace(one.child, path.workspace)}</span>{' '}
                  <FieldPath path={one.path} />
                </li>
              ))}
            </Names>
          </>
        )}
      </Loaded>
    </DialogForm>
  );
}
