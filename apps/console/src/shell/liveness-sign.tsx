import { CircleDashed, Radio, RefreshCw, Unplug } from 'lucide-react';
import type { ReactNode } from 'react';
import { POLL_MS } from '../api/cache';
import type { Liveness } from '../live/use-liveness';
import { exactTime } from '../text/times';
import { Callout } from '../ui/callout';

const SIGNS = {
  connecting: { text: 'Connecting', Icon: CircleDashed, tone: 'quiet' },
  live: { text: 'Live', Icon: Radio, tone: 'good' },
  polling: { text: 'Not live', Icon: RefreshCw, tone: 'warn' },
  stale: { text: 'Stale', Icon: Unplug, tone: 'bad' },
};

export function LivenessSign({ liveness }: { liveness: Liveness }): ReactNode {
  const { text, Icon, tone } = SIGNS[liveness.state];
  return (
    <span role="status" className={`liveness tone-${tone}`}>
      <Icon /> {text}
    </span>
  );
}

export function StalenessWarning({ liveness }: { liveness: Liveness }): ReactNode {
  if (liveness.state === 'polling')
    return (
      <Callout tone="warn">
        Live updates are down. Until they are back, this page is read every {POLL_MS / 1000} s.
      </Callout>
    );
  if (liveness.state !== 'stale') return null;
  return (
    <Callout tone="bad" isUrgent>
      This page is stale: it shows what was true at {exactTime(new Date(liveness.since))}. It catches up by itself once
      the service answers.
    </Callout>
  );
}
