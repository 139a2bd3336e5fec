// Creating a subscription, and what can be done to one.
import type { ReactNode } from 'react';
import { bodyOf, rest, T, unlessAbsent } from '../../api/client';
import type { Subscription } from '../../api/types';
import { useTenant } from '../../session/caller';
import { ActionButton } from '../../ui/action-button';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Choice, Field, NameField, TextArea, Tick, type Values } from '../../ui/form';
import { useShowSecret } from './new-secret';
import { listsOf } from './pairs';

const S = `${T}/subscriptions/{subscription}` as const;

const FORMATS: [Subscription['format'], string][] = [
  ['cloudevents', 'CloudEvents: each entry, signed'],
  ['slack', 'Slack: at most one message every 10 s'],
];

/** The service checks the names and the values. */
function filterOf(values: Values): Subscription['filter'] {
  const lists = listsOf(values.text('filter'), 'workspace=prod');
  if (!values.isTicked('attention')) return Object.fromEntries(lists);
  return lists.size ? { ...Object.fromEntries(lists), attention: true } : undefined;
}

export function Creating(): ReactNode {
  const [tenant, showSecret] = [useTenant(), useShowSecret('secret')];
  const create = async (values: Values): Promise<string> => {
    const name = values.text('name');
    const params = { path: { tenant, subscription: name } };
    const format = FORMATS.find(([one]) => one === values.text('format'))![0];
    const body = { url: values.text('url'), format, filter: filterOf(values) };
    // The same call would replace one that exists.
    if (await unlessAbsent(rest.GET(S, { params }))) throw new Error(`There is a subscription ${name} already.`);
    const { secret } = await bodyOf(rest.PUT(S, { params, body }));
    const use = format === 'slack' ? ', which Slack does not need' : '';
    if (secret) showSecret({ title: `The signing secret of ${name}${use}`, text: secret });
    return `The subscription ${name} is created, and its secret is shown under Subscriptions.`;
  };
  return (
    <DialogForm confirm="Create" act={create}>
      <NameField />
      <Field label="URL" name="url" required hint="It is stored encrypted, and only its origin is shown again." />
      <Choice label="Format" name="format" choices={FORMATS} />
      <Tick name="attention" defaultChecked>
        Only what needs a person, such as edits, stalls and failed hooks
      </Tick>
      <TextArea
        label="Filters"
        name="filter"
        rows={2}
        hint="The history's, such as workspace=prod, one on each line. A repeated one means or."
      />
    </DialogForm>
  );
}

function Deleting(props: { subscription: Subscription }): ReactNode {
  const { name, etag, url } = useSnapshot(props.subscription);
  const params = { path: { tenant: useTenant(), subscription: name }, header: { 'If-Match': etag } };
  const remove = async (): Promise<string> => {
    await rest.DELETE(S, { params });
    return `The subscription ${name} is deleted.`;
  };
  return (
    <DialogForm confirm="Delete" isDanger act={remove}>
      <p>
        Nothing more is sent to <code>{url}</code>, not even what still waits. Its URL and its secret are forgotten.
      </p>
    </DialogForm>
  );
}

export function Actions({ subscription }: { subscription: Subscription }): ReactNode {
  const { name, etag, url, format, filter, status } = subscription;
  const path = { tenant: useTenant(), subscription: name };
  const test = async (): Promise<string> => {
    const answer = await bodyOf(rest.POST(`${S}/test`, { params: { path } }));
    if (answer.status === undefined) throw new Error(`the receiver of ${name} was not reached: ${answer.error}`);
    if (answer.status >= 300) throw new Error(`the receiver of ${name} answers ${answer.status}.`);
    return `The receiver of ${name} answers ${answer.status}.`;
  };
  const retry = async (): Promise<string> => {
    // The origin stands for the stored URL.
    await rest.PUT(S, { params: { path, header: { 'If-Match': etag } }, body: { url, format, filter } });
    return `The subscription ${name} is tried again.`;
  };
  return (
    <span className="actions">
      {status.state !== 'active' && (
        <ActionButton label={`Retry ${name}`} act={retry}>
          Retry
        </ActionButton>
      )}
      <ActionButton label={`Test ${name}`} act={test}>
        Test
      </ActionButton>
      <DialogButton text="Delete" label={`Delete ${name}`} title={`Delete the subscription ${name}`}>
        <Deleting subscription={subscription} />
      </DialogButton>
    </span>
  );
}
