// Registering a workspace, and removing one.
import { useQuery } from '@tanstack/react-query';
import { useRef, type ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { bodyOf, rest, unlessAbsent, W } from '../../api/client';
import { readAll } from '../../api/pages';
import type { Workspace } from '../../api/types';
import { checkNoMoreGoes } from '../../plans/losses';
import { useTenant, useWhyNot } from '../../session/caller';
import { counted, distinct } from '../../text/names';
import { Callout } from '../../ui/callout';
import { DialogForm, useSnapshot } from '../../ui/dialog';
import { Field, NameField, TextArea, Tick, TypeToConfirm, type Values } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import { Names } from '../../ui/names';
import { pairsOf } from './pairs';

function labelsOf(text: string): Record<string, string> {
  const pairs = pairsOf(text.replaceAll(',', '\n'), 'tier=prod');
  if (distinct(pairs.map(([name]) => name)).length < pairs.length) throw new Error('A label is given twice.');
  return Object.fromEntries(pairs);
}

export function Registering(): ReactNode {
  const tenant = useTenant();
  const isScoped = useWhyNot({ role: 'owner', unlimitedIn: ['workspaces'] }) !== undefined;
  const area = useRef<HTMLTextAreaElement>(null);
  const load = (file: File | undefined): void => {
    // Unlike `file.text()`, a reader follows a byte order mark, as of a file that PowerShell has written.
    const reader = new FileReader();
    reader.onload = () => void (area.current!.value = String(reader.result));
    if (file) reader.readAsText(file);
  };
  const register = async (values: Values): Promise<string> => {
    const workspace = values.text('name');
    const params = { path: { tenant, workspace } };
    const body = {
      kubeconfig: area.current!.value,
      context: values.optional('context'),
      labels: labelsOf(values.text('labels')),
      path: values.optional('path'),
      discover: values.isTicked('discover'),
    };
    // The same call would point one that exists, with all its compositions, at this cluster.
    if (await unlessAbsent(rest.GET(W, { params }))) throw new Error(`There is a workspace ${workspace} already.`);
    await rest.PUT(W, { params, body });
    return `Workspace ${workspace} is registered.`;
  };
  return (
    <DialogForm confirm="Register" act={register}>
      {isScoped && (
        <Callout tone="info">You are an owner of some workspaces only, so the name must be one of those.</Callout>
      )}
      <NameField mayHaveDots />
      <TextArea
        ref={area}
        label="Kubeconfig"
        rows={5}
        required
        hint="With a token or a client certificate. It is stored encrypted, and never shown again."
      />
      <Field label="Or a file" type="file" onChange={({ target }) => load(target.files?.[0])} />
      <div className="side-by-side">
        <Field label="Context" name="context" hint="Empty means the current one." />
        <Field label="Path on kcp" name="path" hint="Such as root:team." />
      </div>
      <TextArea
        label="Labels"
        name="labels"
        rows={2}
        hint="Such as tier=prod, one on each line. Fleets select by them."
      />
      <Tick name="discover">On kcp, discover the workspaces below it</Tick>
    </DialogForm>
  );
}

export function Removing({ workspace: { name, etag, server, discover } }: { workspace: Workspace }): ReactNode {
  const path = { tenant: useTenant(), workspace: name };
  const header = { 'If-Match': useSnapshot(etag) };
  const read = (): Promise<{ uid: string; name: string }[]> =>
    readAll((paging) => rest.GET(`${W}/compositions`, { params: { path, query: paging } }));
  const query = useQuery({ queryKey: ['all compositions', path], queryFn: read, ...ONCE });
  const remove = async (values: Values): Promise<string> => {
    await checkNoMoreGoes(query.data!, read(), (compositions) => compositions.map(({ uid }) => uid));
    const { leftBehind } = await bodyOf(
      rest.DELETE(W, { params: { path, header, query: { forget: values.isTicked('forget') } } }),
    );
    return `Workspace ${name} is removed${leftBehind.length ? `, with ${counted(leftBehind.length, 'object')} left in place` : ''}.`;
  };
  return (
    <DialogForm
      confirm="Remove"
      isDanger
      whyNot={query.data ? undefined : 'Its compositions are not listed yet.'}
      act={remove}
    >
      <p>
        Plumbline forgets <strong>{name}</strong> and its credential for <code>{server}</code>
        {discover && ', with every workspace that it has discovered'}. Nothing in the cluster is deleted.
      </p>
      <Loaded query={query}>
        {(items) =>
          (items.length > 0 || discover) && (
            <>
              <Tick name="forget" required={items.length > 0}>
                Forget {discover ? 'the compositions of all of them' : 'its compositions'} too. Their children stay, and
                are no longer guarded.
              </Tick>
              {items.length > 0 && (
                <Names>
                  {items.map((one) => (
                    <li key={one.uid}>{one.name}</li>
                  ))}
                </Names>
              )}
            </>
          )
        }
      </Loaded>
      <TypeToConfirm name={name} />
    </DialogForm>
  );
}
