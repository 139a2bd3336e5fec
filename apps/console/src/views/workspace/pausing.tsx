// Pausing and resuming, which go alike for a workspace and a composition.
import { Pause as PauseIcon, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, T } from '../../api/client';
import type { Pause } from '../../api/types';
import { useTenant } from '../../session/caller';
import { childName } from '../../text/names';
import { prose } from '../../text/values';
import { Callout } from '../../ui/callout';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { FieldPath } from '../../ui/field-path';
import { Choice, Field, type Values } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import { Names } from '../../ui/names';
import { Time } from '../../ui/time';

const HOUR_MS = 3_600_000;

/** The usual one comes first. */
const DURATIONS = [
  { value: '2h', text: '2 hours', ms: 2 * HOUR_MS },
  { value: '30m', text: '30 minutes', ms: HOUR_MS / 2 },
  { value: '8h', text: '8 hours', ms: 8 * HOUR_MS },
  { value: '24h', text: '24 hours', ms: 24 * HOUR_MS },
  { value: '', text: 'Until it is resumed', ms: Infinity },
];

export interface Pausable {
  name: string;
  pause: Pause | undefined;
  /** What the end of its pause brings, as a sentence. */
  afterwards: string;
  /** Which drift records are its own. */
  filter: { workspace: string[]; composition?: string[] };
  readPause(): Promise<Pause | undefined>;
  start(body: { reason: string; for?: string }): Promise<unknown>;
  end(): Promise<unknown>;
}

export function PauseNote({
  subject = 'Paused',
  pause: { reason, until },
}: {
  subject?: string;
  pause: Pause;
}): ReactNode {
  return (
    <Callout tone="quiet" icon={PauseIcon}>
      {subject} until {until ? <Time at={until} isExact /> : 'it is resumed'}: {prose(reason)}
    </Callout>
  );
}

/** A pause replaces the one before, and a resume ends any. Neither is to undo what someone else has just asked for. */
async function checkUnchanged({ readPause }: Pausable, seen: Pause | undefined): Promise<void> {
  const now = await readPause();
  if (now && JSON.stringify(now) !== JSON.stringify(seen))
    throw new Error(`Someone has paused it meanwhile, so nothing was done. Their reason: ${now.reason}`);
}

function Pausing({ subject }: { subject: Pausable }): ReactNode {
  const { pause, openedAt } = useSnapshot({ pause: subject.pause, openedAt: Date.now() });
  const leftMs = !pause ? 0 : pause.until ? Date.parse(pause.until) - openedAt : Infinity;
  const start = async (values: Values): Promise<string> => {
    await checkUnchanged(subject, pause);
    await subject.start({ reason: values.text('reason'), for: values.optional('for') });
    return `${subject.name} is paused. No write to it is under way.`;
  };
  return (
    <DialogForm confirm="Pause" act={start}>
      <p>
        Nothing is written while it is paused: no revert, and no new revision. Edits are still recorded.
        {pause && ' This replaces the pause in force:'}
      </p>
      {pause && <PauseNote pause={pause} />}
      <Field label="Reason" name="reason" required maxLength={1000} defaultValue={pause?.reason} />
      <Choice
        label="For"
        name="for"
        choices={DURATIONS.map(({ value, text, ms }) => [value, ms < leftMs ? `${text}, which ends it sooner` : text])}
        defaultValue={DURATIONS.find(({ ms }) => ms >= leftMs)!.value}
        hint="From now."
      />
    </DialogForm>
  );
}

function StandingEdits({ filter }: Pick<Pausable, 'filter'>): ReactNode {
  const query = api.useQuery('get', `${T}/drift`, {
    params: {
      path: { tenant: useTenant() },
      query: { ...filter, state: ['open', 'contested', 'blocked'], pageSize: 20 },
    },
  });
  return (
    <Loaded query={query}>
      {({ items, nextPageToken }) =>
        items.length ? (
          <Names label="The edits that stand">
            {items.map(({ id, child, changes }) => (
              <li key={id}>
                {childName(child)} <FieldPath path={changes.map(({ path }) => path).join(' ')} length={120} />
              </li>
            ))}
            {nextPageToken && <li>and more</li>}
          </Names>
        ) : (
          <p className="muted">No edit stands.</p>
        )
      }
    </Loaded>
  );
}

function Resuming({ subject }: { subject: Pausable }): ReactNode {
  const pause = useSnapshot(subject.pause);
  const end = async (): Promise<string> => {
    await checkUnchanged(subject, pause);
    await subject.end();
    return `The pause of ${subject.name} is ended.`;
  };
  return (
    <DialogForm confirm="Resume" act={end}>
      {pause && <PauseNote pause={pause} />}
      <p>{subject.afterwards}</p>
      <StandingEdits filter={subject.filter} />
    </DialogForm>
  );
}

export function PauseButtons({ subject, whyNot }: { subject: Pausable; whyNot: string | undefined }): ReactNode {
  const { name, pause } = subject;
  return (
    <>
      <DialogButton
        text={pause ? 'Change the pause' : 'Pause'}
        title={`Pause ${name}`}
        icon={PauseIcon}
        whyNot={whyNot}
      >
        <Pausing subject={subject} />
      </DialogButton>
      {pause && (
        <DialogButton text="Resume" title={`Resume ${name}`} icon={Play} whyNot={whyNot}>
          <Resuming subject={subject} />
        </DialogButton>
      )}
    </>
  );
}
