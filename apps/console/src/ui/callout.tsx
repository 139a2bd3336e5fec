import { CircleCheck, Info, OctagonAlert, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Refusal } from '../api/failures';
import { sentence } from '../text/names';

export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'quiet';

const ICONS = { good: CircleCheck, bad: OctagonAlert, warn: TriangleAlert, info: Info, quiet: Info };

interface Props {
  tone: Tone;
  icon?: LucideIcon;
  /** A screen reader tells it at once. */
  isUrgent?: boolean;
  action?: ReactNode;
  children: ReactNode;
}

export function Callout({ tone, icon: Icon = ICONS[tone], isUrgent, action, children }: Props): ReactNode {
  return (
    <div className={`callout tone-${tone}`} role={isUrgent ? 'alert' : undefined}>
      <Icon />
      <div className="callout-text">{children}</div>
      {action}
    </div>
  );
}

const CHANGED = 'Someone has changed it since you looked, so nothing was done. Look at it again.';

export function Failure({ error, action }: { error: unknown; action?: ReactNode }): ReactNode {
  if (!(error instanceof Error)) return null;
  const problem = error instanceof Refusal ? error.problem : undefined;
  // The detail tells the first of them.
  const details = problem && problem.errors.length > 1 ? problem.errors : [];
  return (
    <Callout tone="bad" isUrgent action={action}>
      {problem?.code === 'PreconditionFailed' ? CHANGED : sentence(error.message)}
      {details.length > 0 && (
        <ul>
          {details.map(({ path, message }, index) => (
            <li key={index}>
              <code>{path}</code> {message}
            </li>
          ))}
        </ul>
      )}
    </Callout>
  );
}
