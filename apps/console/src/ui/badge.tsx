// A state, always as a shape and a word as well as a colour.
import { Ban, Check, CircleDashed, CircleHelp, Clock, Eye, Minus, OctagonAlert, Pause, PencilLine } from 'lucide-react';
import { Play, Plus, Swords, Trash2, Undo2, Unlink, Unplug, X, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Tone } from './callout';

const LOOKS: Record<string, [Tone, LucideIcon]> = {
  // Compositions, children, hooks and workspaces.
  stalled: ['bad', OctagonAlert],
  unreachable: ['bad', Unplug],
  failed: ['bad', X],
  drifted: ['warn', PencilLine],
  expiring: ['warn', Clock],
  paused: ['quiet', Pause],
  held: ['quiet', Pause],
  progressing: ['info', CircleDashed],
  running: ['info', CircleDashed],
  'not ready': ['info', CircleDashed],
  pending: ['quiet', Clock],
  observed: ['quiet', Eye],
  ready: ['good', Check],
  reachable: ['good', Check],
  succeeded: ['good', Check],
  // Drift records.
  open: ['warn', PencilLine],
  contested: ['bad', Swords],
  blocked: ['bad', Ban],
  reverted: ['good', Undo2],
  resolved: ['quiet', Check],
  // Fleets and their members.
  halted: ['bad', OctagonAlert],
  complete: ['good', Check],
  conflict: ['bad', Ban],
  deleting: ['warn', Trash2],
  skipped: ['quiet', Minus],
  unmatched: ['quiet', Unlink],
  // Subscriptions.
  active: ['good', Check],
  failing: ['bad', X],
  disabled: ['bad', Ban],
  // Plans.
  create: ['good', Plus],
  update: ['warn', PencilLine],
  adopt: ['warn', Plus],
  prune: ['bad', Trash2],
  release: ['warn', Unlink],
  hook: ['info', Play],
  invalid: ['bad', X],
  skip: ['quiet', Minus],
  unchanged: ['quiet', Minus],
};

/** A later release may have states that this one does not know. */
const lookOf = (state: string): [Tone, LucideIcon] => LOOKS[state] ?? ['quiet', CircleHelp];

export const toneOf = (state: string): Tone => lookOf(state)[0];

export function Badge({ state, children = state }: { state: string; children?: ReactNode }): ReactNode {
  const [tone, Icon] = lookOf(state);
  return (
    <span className={`badge tone-${tone}`}>
      <Icon /> <span>{children}</span>
    </span>
  );
}
