// The kinds of Kubernetes itself. They are code, not CEL: most children are of these, and their messages count pods.
import { counted, CRD_KIND, DEFAULT_CLASS, storableText, type KubeObject, type Unready } from '@plumbline/model';
import { byCondition, conditionOf, count, isTrue, read, someOf, UNSEEN, waits } from './status';

/** The first of the counts in the status that has not reached `wanted`. */
function shortOf(object: KubeObject, wanted: number, counts: Record<string, string>): Unready | undefined {
  const [path, word] = Object.entries(counts).find(([name]) => count(object, `status.${name}`) < wanted) ?? [];
  return path ? waits(`${someOf(count(object, `status.${path}`), wanted, 'pod')} ${word}`) : undefined;
}

export function replicated(object: KubeObject, counts: Record<string, string>): Unready | undefined {
  if (read(object, 'status.observedGeneration') === undefined) return UNSEEN;
  const wanted = count(object, 'spec.replicas', 1);
  const surplus = count(object, 'status.replicas') - wanted;
  return (
    shortOf(object, wanted, counts) ??
    (surplus > 0 ? waits(`${counted(surplus, 'old pod is', 'old pods are')} still to end`) : undefined)
  );
}

function statefulSet(object: KubeObject): Unready | undefined {
  const unready = replicated(object, { readyReplicas: 'ready' });
  if (unready || read(object, 'spec.updateStrategy.type') === 'OnDelete') return unready;
  const partition = count(object, 'spec.updateStrategy.rollingUpdate.partition');
  return shortOf(object, count(object, 'spec.replicas', 1) - partition, { updatedReplicas: 'updated' });
}

/** The scheduler and the volume controller put these on a claim as its provisioning begins. */
const PROVISIONING_MARKS = [
  'volume.kubernetes.io/selected-node',
  'volume.kubernetes.io/storage-provisioner',
  'volume.beta.kubernetes.io/storage-provisioner',
];

function claim(object: KubeObject): Unready | undefined {
  const phase = read(object, 'status.phase');
  if (phase === 'Bound') return undefined;
  const unbound = { message: 'it is not bound', failed: false };
  const { annotations = {} } = object.metadata;
  const named = annotations['volume.beta.kubernetes.io/storage-class'] ?? read(object, 'spec.storageClassName');
  const hasBegun = read(object, 'spec.volumeName') || PROVISIONING_MARKS.some((mark) => mark in annotations);
  // An empty name asks for a volume that has no class.
  if (phase !== 'Pending' || hasBegun || named === '') return unbound;
  return { ...unbound, storageClass: typeof named === 'string' ? storableText(named, 253) : DEFAULT_CLASS };
}

export const BY_KIND: Record<string, (object: KubeObject) => Unready | undefined> = {
  'Deployment.apps': (object) => {
    const progressing = conditionOf(object, 'Progressing');
    if (progressing?.reason === 'ProgressDeadlineExceeded') return byCondition(progressing, true);
    return replicated(object, { updatedReplicas: 'updated', availableReplicas: 'available' });
  },
  'ReplicaSet.apps': (object) => replicated(object, { availableReplicas: 'available' }),
  'StatefulSet.apps': statefulSet,
  'DaemonSet.apps': (object) => {
    if (read(object, 'status.observedGeneration') === undefined) return UNSEEN;
    const rolls = read(object, 'spec.updateStrategy.type') !== 'OnDelete';
    const counts = { ...(rolls && { updatedNumberScheduled: 'updated' }), numberAvailable: 'available' };
    return shortOf(object, count(object, 'status.desiredNumberScheduled'), counts);
  },
  'Job.batch': (object) => {
    if (isTrue(object, 'Failed')) return byCondition(conditionOf(object, 'Failed'), true);
    return isTrue(object, 'Complete') || read(object, 'spec.suspend') === true
      ? undefined
      : waits('it has not completed');
  },
  Pod: (object) => {
    const phase = read(object, 'status.phase');
    if (phase === 'Failed') return { message: 'it has failed', failed: true };
    return phase === 'Succeeded' || isTrue(object, 'Ready') ? undefined : waits('it is not ready');
  },
  PersistentVolumeClaim: claim,
  [CRD_KIND]: (object) => {
    const names = conditionOf(object, 'NamesAccepted');
    if (names?.status === 'False') return byCondition(names, true);
    return isTrue(object, 'Established') ? undefined : waits('it is not established');
  },
};
