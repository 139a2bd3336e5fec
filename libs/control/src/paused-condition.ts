import type { Condition } from '@plumbline/model';
import type { Pause } from '@plumbline/store';

interface Pausable {
  pause: Pause | null;
  workspacePause?: (Pause & { workspace: string }) | null;
  resumedAt: Date | null;
  createdAt: Date;
}

/** `Paused` is not stored: it follows the pause, so it is right as soon as a call returns or a pause runs out. */
export function pausedCondition({ pause, workspacePause, resumedAt, createdAt }: Pausable): Condition {
  const inForce = pause ?? workspacePause;
  if (!inForce) {
    const lastTransitionTime = (resumedAt && resumedAt > createdAt ? resumedAt : createdAt).toISOString();
    return {
      type: 'Paused',
      status: 'False',
      reason: 'NotPaused',
      message: 'no pause is in force',
      lastTransitionTime,
    };
  }
  const subject = pause ? 'paused' : `workspace ${workspacePause?.workspace} is paused`;
  const until = inForce.until ? new Date(inForce.until).toISOString() : 'resumed';
  return {
    type: 'Paused',
    status: 'True',
    reason: pause ? 'Paused' : 'WorkspacePaused',
    message: `${subject} until ${until}: ${inForce.reason}`,
    lastTransitionTime: new Date(inForce.since).toISOString(),
  };
}

/** What a plan says of the pause in force, if there is one. */
export function pausedMessage(subject: Pausable): string | undefined {
  const { status, message } = pausedCondition(subject);
  return status === 'True' ? message : undefined;
}
