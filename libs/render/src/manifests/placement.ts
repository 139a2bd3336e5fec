// What an object's annotations say of its place in the order: its wave, whether it is a hook, and what it depends on.
import { invalid, refOf, shortNameOf, storableText, WAVE_ANNOTATION } from '@plumbline/model';
import type { KubeObject, ObjectRef, Problem } from '@plumbline/model';
import { hasGeneratedName, hookOf, type Hook, type SkippedHook } from './hooks';

const ARGO_WAVE = 'argocd.argoproj.io/sync-wave';
const HELM_WEIGHT = 'helm.sh/hook-weight';
const DEPENDS_ON = 'config.kubernetes.io/depends-on';

const MAX_WAVE = 2 ** 31 - 1;
const MAX_REFERENCES = 500;
/** `GROUP/KIND/NAME` or `GROUP/namespaces/NAMESPACE/KIND/NAME`. The core group is empty. */
const REFERENCE = /^([a-z0-9.-]*)\/(?:namespaces\/([a-z0-9-]+)\/)?([A-Za-z][A-Za-z0-9-]*)\/([^/]+)$/;

/** `ignore` turns off waves and hooks. `none` is for a revision of release 0.1.0, which had no dependencies either. */
export type Ordering = 'follow' | 'ignore' | 'none';

export interface Placement {
  readonly skip?: false;
  /** Undefined where it names none. A hook's weight stands in for its wave. */
  readonly wave?: number;
  readonly hook?: Hook;
  /** Orders the hooks of one wave. */
  readonly weight?: number;
  /** Their versions mean nothing. */
  readonly dependsOn?: readonly ObjectRef[];
  /** What a plan says of it. */
  readonly note?: string;
}

const quoted = (text: string): string => JSON.stringify(storableText(text, 100));

function refusalOf(object: KubeObject, cause: string): Problem {
  return invalid('.manifests', `${shortNameOf(refOf(object))}: ${cause}`);
}

function integerIn(text: string | undefined): number | undefined {
  const isValid = text !== undefined && /^[+-]?\d+$/.test(text.trim()) && Math.abs(Number(text)) <= MAX_WAVE;
  return isValid ? Number(text) || 0 : undefined;
}

function waveOf(object: KubeObject, annotations: Record<string, string>): Pick<Placement, 'wave' | 'note'> {
  const [own, argo] = [annotations[WAVE_ANNOTATION], annotations[ARGO_WAVE]];
  const text = own ?? argo;
  const wave = integerIn(text);
  if (text === undefined || wave !== undefined) return { wave };
  if (own === undefined) return { note: `its ${ARGO_WAVE} ${quoted(text)} is no integer, and counts as 0` };
  throw refusalOf(object, `${WAVE_ANNOTATION} must be an integer within ±${MAX_WAVE}, and is ${quoted(text)}`);
}

function referencesOf(object: KubeObject, text = ''): ObjectRef[] | undefined {
  const parts = text.split(',').flatMap((part) => part.trim() || []);
  if (parts.length > MAX_REFERENCES)
    throw refusalOf(object, `${DEPENDS_ON} names more than the limit of ${MAX_REFERENCES} objects`);
  const references = parts.map((part) => {
    const [, group, namespace, kind, name] = REFERENCE.exec(part) ?? [];
    if (kind && name) return { apiVersion: group ? `${group}/v1` : 'v1', kind, namespace, name };
    const forms = 'GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME';
    throw refusalOf(object, `${DEPENDS_ON} must list ${forms}, and has ${quoted(part)}`);
  });
  return references.length ? references : undefined;
}

function requireName(object: KubeObject, hook: Hook | undefined): void {
  if (!hasGeneratedName(object) || hook?.isAwaited || !hookOf(object)) return;
  throw refusalOf(object, 'it needs a fixed name: generateName is only for a Job or a Pod that runs as a hook');
}

function isPartOfApply({ moments }: Hook): boolean {
  return moments.some(({ event, phase }) => (event === 'install' || event === 'upgrade') && phase !== 'failure');
}

/** False for a hook that is skipped, and for a Job or a Pod that runs as one. */
export function isChild(object: KubeObject, ordering: Ordering): boolean {
  const hook = hookOf(object);
  if (!hook || hook.skip) return !hook;
  return ordering === 'follow' ? !hook.isAwaited : isPartOfApply(hook);
}

function unorderedHook(hook: Hook): Placement | SkippedHook {
  return isPartOfApply(hook)
    ? { note: 'ordering is ignored, so this hook is an ordinary child' }
    : {
        skip: true,
        message: 'ordering is ignored, so this hook is skipped: it is not part of an install or an upgrade',
      };
}

/** Undefined where the annotations say nothing of the order. Throws an Invalid Problem for a malformed one. */
export function placementOf(object: KubeObject, ordering: Ordering): Placement | SkippedHook | undefined {
  const { annotations } = object.metadata;
  if (!annotations) return undefined;
  const hook = hookOf(object);
  if (hook?.skip) return hook;
  const dependsOn = ordering === 'none' ? undefined : referencesOf(object, annotations[DEPENDS_ON]);

  if (ordering !== 'follow') {
    const unordered = hook && unorderedHook(hook);
    if (unordered?.skip) return unordered;
    requireName(object, undefined);
    return (unordered ?? dependsOn) && { ...unordered, dependsOn };
  }

  requireName(object, hook);
  const { wave, note } = waveOf(object, annotations);
  if (!hook) return (wave ?? dependsOn ?? note) === undefined ? undefined : { wave, dependsOn, note };
  const weight = integerIn(annotations[HELM_WEIGHT]);
  const notes = [
    note,
    weight === undefined && HELM_WEIGHT in annotations && `its ${HELM_WEIGHT} is no integer, and counts as 0`,
    hook.hasUnknownPolicy && 'one of its delete policies is unknown, and has no effect',
    dependsOn && `${DEPENDS_ON} has no effect on a hook`,
  ];
  return { wave: wave ?? weight, hook, weight, note: notes.filter(Boolean).join('; ') || undefined };
}
