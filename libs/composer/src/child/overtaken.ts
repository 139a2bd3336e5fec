// A child's first write lands, its outcome is lost, and the next revision changes or drops the child. No apply will then finish
// that write. So the next intent carries what is known of it, and it gets its entry along with that one's outcome.
import type { Overtaken } from '@plumbline/model';
import { isApply } from '@plumbline/planner';
import type { StoredChild } from '@plumbline/store';
import type { Write } from './write';
import { childRefOf } from './state';
import type { Draft } from './transition';

/** The planner removes an object with an unknown UID, or finishes its create, only if we have applied it. */
export function overtakenBy(write: Write, { intent, uid: knownUid }: StoredChild): Overtaken | undefined {
  if (write.type === 'create') return undefined;
  const uid = write.live.metadata.uid!;
  if (intent?.overtaken?.uid === uid) return intent.overtaken;
  if (!isApply(intent) || uid === knownUid) return undefined;

  const { generation } = intent;
  if (write.type === 'write') {
    const changesNewChild = write.purpose === 'create' && !knownUid && write.hash !== intent.hash;
    return changesNewChild ? { type: 'child.created', uid, generation } : undefined;
  }
  if (intent.type === 'adopt') return { type: 'child.adopted', uid, generation };
  return intent.type === 'create'
    ? { type: knownUid ? 'child.recreated' : 'child.created', uid, generation }
    : undefined;
}

/** Call it as the intent is cleared, or the child forgotten. */
export function recordOvertaken(child: Draft): void {
  const overtaken = child.stored.intent?.overtaken;
  if (!overtaken) return;
  const { type, uid, generation } = overtaken;
  child.setStored({ uid });
  const message = 'the outcome of its first write was lost, and a later revision found the object';
  child.history.push({ type, child: childRefOf(child.state), generation, message });
}
