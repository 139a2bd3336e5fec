// Pausing and resuming, which go alike for a workspace and a composition.
import { Pause, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { DialogButton, DialogForm } from '../../ui/dialog';
import { Choice, Field, type Values } from '../../ui/form';

const DURATIONS: [string, string][] = [
  ['2h', '2 hours'],
  ['30m', '30 minutes'],
  ['8h', '8 hours'],
  ['24h', '24 hours'],
  ['', 'Until it is resumed'],
];

interface Props {
  name: string;
  isPaused: boolean;
  whyNot: string | undefined;
  pause(body: { reason: string; for?: string }): Promise<unknown>;
  resume(): Promise<unknown>;
}

export function PauseButtons({ name, isPaused, whyNot, pause, resume }: Props): ReactNode {
  const doPause = async (values: Values): Promise<string> => {
    await pause({ reason: values.text('reason'), for: values.optional('for') });
    return `${name} is paused. No write to it is under way.`;
  };
  const doResume = async (): Promise<string> => {
    await resume();
    return `${name} is resumed.`;
  };
  return (
    <>
      <DialogButton text={isPaused ? 'Extend the pause' : 'Pause'} title={`Pause ${name}`} icon={Pause} whyNot={whyNot}>
        <DialogForm confirm="Pause" act={doPause}>
          <p>Nothing is written while it is paused: no revert, and no new revision. Edits are still recorded.</p>
          <Field label="Reason" name="reason" required maxLength={1000} />
          <Choice
            label="For"
            name="for"
            choices={DURATIONS}
            hint="From now. When the pause ends, the edits that stand are reverted."
          />
        </DialogForm>
      </DialogButton>
      {isPaused && (
        <DialogButton text="Resume" title={`Resume ${name}`} icon={Play} whyNot={whyNot}>
          <DialogForm confirm="Resume" act={doResume}>
            <p>
              A revision that waits is applied, and the edits that stand are reverted at once. To keep one, accept it
              first.
            </p>
          </DialogForm>
        </DialogButton>
      )}
    </>
  );
}
