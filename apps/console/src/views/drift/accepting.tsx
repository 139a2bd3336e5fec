import { useState, type ReactNode } from 'react';
import { bodyOf, rest, T } from '../../api/client';
import type { DriftRecord } from '../../api/types';
import { useTenant } from '../../session/caller';
import { childName, counted } from '../../text/names';
import { shortened, valueText } from '../../text/values';
import { DialogForm, useSnapshot } from '../../ui/dialog';
import { FieldPath } from '../../ui/field-path';
import { Choice, Field, Tick, type Values } from '../../ui/form';

/** The most paths that one override can hold. */
const MAX_PATHS = 200;

const DURATIONS: [string, string][] = [
  ['', 'Until it is dropped'],
  ['1h', '1 hour'],
  ['4h', '4 hours'],
  ['24h', '24 hours'],
  ['168h', '7 days'],
];

export function Accepting({ record }: { record: DriftRecord }): ReactNode {
  const { id, child, composition, state, changes, omittedChanges = 0 } = useSnapshot(record);
  const params = { path: { tenant: useTenant(), id } };
  const [part, setPart] = useState('');
  const [unticked, setUnticked] = useState<ReadonlySet<string>>(new Set());
  const total = changes.length + omittedChanges;
  const offered = changes.filter(({ path }) => path.includes(part.trim())).slice(0, MAX_PATHS);
  const ticked = offered.map(({ path }) => path).filter((path) => !unticked.has(path));
  const tick = (paths: string[], isTicked: boolean): void =>
    setUnticked(new Set(isTicked ? [...unticked].filter((path) => !paths.includes(path)) : [...unticked, ...paths]));
  const accept = async (values: Values): Promise<string> => {
    if (!ticked.length) throw new Error('Tick at least one change.');
    // An edit that stands can be edited again, and only what the person has seen is to be accepted.
    const now = await bodyOf(rest.GET(`${T}/drift/{id}`, { params }));
    if (JSON.stringify(now.changes) !== JSON.stringify(changes))
      throw new Error('The object has been edited again, so nothing was accepted. Look at the edit again.');
    const paths = ticked.length === total ? undefined : ticked;
    const body = { paths, reason: values.text('reason'), for: values.optional('for') };
    const { generation } = await bodyOf(rest.POST(`${T}/drift/{id}/accept`, { params, body }));
    return `${paths ? `${paths.length} of its ${counted(total, 'change')} ${paths.length === 1 ? 'is' : 'are'}` : 'The edit is'} accepted, in revision ${generation} of ${composition}.`;
  };
  return (
    <DialogForm confirm="Accept" act={accept}>
      <p>
        The edit of <strong>{childName(child)}</strong> becomes an override of {composition}, and stays through later
        deploys.
        {state === 'reverted' &&
          ' It has been reverted, so this brings it back, but for a value that is secret or was too large to keep.'}
      </p>
      {(changes.length > MAX_PATHS || omittedChanges > 0) && (
        <Field
          label="Only paths that contain"
          value={part}
          onChange={({ target }) => setPart(target.value)}
          hint={`It has ${counted(total, 'change')}. Only those that are ticked are accepted, and at most ${MAX_PATHS} at a time.`}
        />
      )}

      <fieldset>
        <legend>Changes to accept</legend>
        {offered.length > 5 && (
          <Tick
            checked={ticked.length === offered.length}
            onChange={({ target }) =>
              tick(
                offered.map(({ path }) => path),
                target.checked,
              )
            }
          >
            All {offered.length} of these
          </Tick>
        )}
        {offered.map(({ path, found, foundExcerpt, change }) => (
          <Tick key={path} checked={!unticked.has(path)} onChange={({ target }) => tick([path], target.checked)}>
            <FieldPath path={path} />
            <small className="below">
              {change === 'removed'
                ? '(removed)'
                : foundExcerpt
                  ? `(${counted(foundExcerpt.bytes, 'byte')})`
                  : shortened(valueText(found), 100)}
            </small>
          </Tick>
        ))}
      </fieldset>

      <Field label="Reason" name="reason" required maxLength={1000} />
      <Choice label="For" name="for" choices={DURATIONS} />
    </DialogForm>
  );
}
