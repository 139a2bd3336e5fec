// Where a composition stands, in one sentence.
import type { Composition, Condition } from '../api/types';
import { conditionOf } from './names';
import { prose } from './values';

function unfinished(composition: Composition): string {
  const { generation, status } = composition;
  const [ready, paused] = [conditionOf(composition, 'Ready'), conditionOf(composition, 'Paused')];
  const isTakenUp = ready !== undefined && status.observedGeneration === generation;
  if (paused?.status === 'True' && status.appliedGeneration !== generation && composition.mode !== 'observe')
    return `Revision ${generation} waits for the pause to end`;
  if (!isTakenUp) return `Revision ${generation} waits to be taken up`;
  return `Revision ${generation} is not ready: ${ready.message}`;
}

function deleting(composition: Composition): string {
  const applied = conditionOf(composition, 'Applied');
  // Until the composer has taken the deletion up, the condition still speaks of the revision.
  return applied?.reason === 'Deleting' ? `It is being deleted: ${applied.message}` : 'It is being deleted';
}

function clause(composition: Composition): string {
  const { health, generation, status, mode, deletion } = composition;
  const messageOf = (type: Condition['type']): string => conditionOf(composition, type)?.message ?? '';
  const isPaused = conditionOf(composition, 'Paused')?.status === 'True';
  const isReady = status.observedGeneration === generation && conditionOf(composition, 'Ready')?.status === 'True';
  if (health === 'stalled')
    return `${deletion ? 'Its deletion' : `Revision ${generation}`} is stalled: ${messageOf('Stalled')}`;
  if (health === 'unreachable' && deletion)
    return 'Its deletion waits for a workspace that cannot be reached. To give that up, remove the workspace';
  if (health === 'unreachable') return 'A workspace that it has children in cannot be reached, so they are not guarded';
  if (deletion) return isPaused ? 'Its deletion waits for the pause to end' : deleting(composition);
  if (mode === 'observe' && health === 'drifted')
    return `It only observes, and finds a difference: ${messageOf('ComponentDrift')}`;
  if (mode === 'observe' && health === 'ready') return 'It only observes, and finds no difference';
  if (mode === 'observe' && health === 'paused') return 'It only observes, and is paused';
  if (!isReady) return unfinished(composition);
  if (health === 'drifted') return `An edit stands${isPaused ? ' during a pause' : ''}: ${messageOf('ComponentDrift')}`;
  if (health === 'paused') return 'It is ready and paused, so edits are recorded and not reverted';
  return `Revision ${generation} is applied, and every child is ready`;
}

/** Parts of the service's messages that only name the object or the composition once more. */
const REPEATED = /failed to create typed patch object \([^)]*\): |(?<=the spec) Composition \S+ composes/g;

export function standingOf(composition: Composition): string {
  return prose(clause(composition))
    .replace(REPEATED, '')
    .replace(/[.: ]*$/, '.')
    .replace(/\?\.$/, '?');
}
