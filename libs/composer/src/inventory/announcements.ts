// Tells of a transition outside Postgres: in the metrics, the log, an Event or the child's hold annotation.
import { shortNameOf } from '@plumbline/model';
import type { CompositionHeader } from '@plumbline/store';
import { childRefOf } from '../child/state';
import type { Notice } from '../child/transition';
import { logSubjectOf } from '../failure-log';
import { observe } from '../telemetry';
import type { ChildEvent } from '../workspace/events';
import type { Home } from '../workspace/home';
import type { Child } from './child';

/** `the spec Composition shop composes`, with a root's own kind and name where it has one. */
export function specPhrase({ name, owner }: CompositionHeader): string {
  return `the spec ${owner?.type === 'root' ? `${owner.kind} ${owner.name}` : `Composition ${name}`} composes`;
}

/** Reads the child now, and returns what is to be done once the transition is committed. */
export function announcementOf(
  { home, header }: { home: Home; header: CompositionHeader },
  { state, target, watch }: Child,
  notice: Notice,
): () => void {
  const child = childRefOf(state);
  const about = { target, compositionId: header.id, child };
  // An export claims no Events of its consumers. The root's conditions tell them.
  const addEvent = (event: ChildEvent): void => (target.cluster ? undefined : home.events.add(event));
  switch (notice.type) {
    case 'recorded':
      return () => home.tally.add(child.kind, notice.state);
    case 'holdEnd':
      return () => home.holdAnnotations.set({ ...about, from: notice.from, to: notice.to });
    case 'holdRefused': {
      const message = `${shortNameOf(child)}: ${notice.warning}`;
      return () => addEvent({ ...about, reason: 'HoldRefused', message, count: 1, at: Date.now() });
    }
    case 'reverted': {
      const message = `${shortNameOf(child)}: ${notice.summary} is reverted to ${specPhrase(header)}`;
      const tookMs = watch.editedSince === undefined ? undefined : performance.now() - watch.editedSince;
      return () => {
        if (tookMs !== undefined) observe('plumbline_drift_revert_seconds', home.workspace.tenant, tookMs);
        home.settings.log.warn({ ...logSubjectOf(home.workspace), composition: header.name }, message);
        addEvent({ ...about, reason: 'ChildEditReverted', message, count: notice.count, at: Date.now() });
      };
    }
  }
}
