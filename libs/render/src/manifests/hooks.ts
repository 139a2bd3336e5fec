// Helm's and Argo CD's hook annotations, in one form.
import { groupKindOf, storableText } from '@plumbline/model';
import type { HookEvent, HookPhase, HookResult, KubeObject } from '@plumbline/model';

const HELM_HOOK = 'helm.sh/hook';
const ARGO_HOOK = 'argocd.argoproj.io/hook';

export interface Moment {
  readonly event: HookEvent;
  readonly phase: HookPhase;
}

export interface Hook {
  readonly skip: false;
  readonly tool: 'helm' | 'argo';
  /** When it runs. */
  readonly moments: readonly Moment[];
  /** It is a Job or a Pod, which is made anew for each run and awaited. Any other is applied in place. */
  readonly isAwaited: boolean;
  /** The results on which its object is deleted. */
  readonly deleteOn: readonly HookResult[];
  /** What an earlier run has left is deleted before the next. */
  readonly replacesEarlier: boolean;
  readonly hasUnknownPolicy: boolean;
}

/** A hook that never runs. */
export interface SkippedHook {
  readonly skip: true;
  readonly message: string;
}

export const runsOnDelete = ({ moments }: Hook): boolean => moments.some(({ event }) => event === 'delete');

const atEveryRevision = (phase: HookPhase): Moment[] =>
  (['install', 'upgrade', 'rollback'] as const).map((event) => ({ event, phase }));

/** By each word of the annotation, in lower case. */
const HELM_MOMENTS = new Map<string, Moment[]>([
  ...(['install', 'upgrade', 'rollback', 'delete'] as const).flatMap((event): [string, Moment[]][] => [
    [`pre-${event}`, [{ event, phase: 'before' }]],
    [`post-${event}`, [{ event, phase: 'after' }]],
  ]),
  ['test', []],
  ['test-success', []],
]);

const ARGO_MOMENTS = new Map<string, Moment[]>([
  ['presync', atEveryRevision('before')],
  ['sync', atEveryRevision('wave')],
  ['postsync', atEveryRevision('after')],
  ['syncfail', atEveryRevision('failure')],
  ['predelete', [{ event: 'delete', phase: 'before' }]],
  ['postdelete', [{ event: 'delete', phase: 'after' }]],
]);

function wordsOf(text = ''): string[] {
  return text
    .split(',')
    .map((word) => word.trim().toLowerCase())
    .filter(Boolean);
}

/** Both tools' annotations count, and their words differ only in hyphens and case. Without any, the earlier object is replaced. */
function policiesOf(
  annotations: Record<string, string>,
): Pick<Hook, 'deleteOn' | 'replacesEarlier' | 'hasUnknownPolicy'> {
  const texts = [HELM_HOOK, ARGO_HOOK].map((name) => annotations[`${name}-delete-policy`]);
  const policies = texts.flatMap((text) => wordsOf(text?.replaceAll('-', '')));
  return {
    deleteOn: (['succeeded', 'failed'] as const).filter((result) => policies.includes(`hook${result}`)),
    replacesEarlier: !policies.length || policies.includes('beforehookcreation'),
    hasUnknownPolicy: policies.some((policy) => !/^(hook(succeeded|failed)|beforehookcreation)$/.test(policy)),
  };
}

/** Undefined for an object that is no hook. Argo CD's annotation overrides Helm's. */
export function hookOf(object: KubeObject): Hook | SkippedHook | undefined {
  const { annotations } = object.metadata;
  const tool = annotations?.[ARGO_HOOK]?.trim() ? 'argo' : 'helm';
  const text = annotations?.[tool === 'argo' ? ARGO_HOOK : HELM_HOOK];
  if (!annotations || !text?.trim()) return undefined;

  const words = [...new Set(wordsOf(text))];
  const known = tool === 'argo' ? ARGO_MOMENTS : HELM_MOMENTS;
  // Helm drops an object for one event that it does not know, and Argo CD passes over the word.
  const isDropped = tool === 'helm' && words.some((word) => !known.has(word));
  const moments = isDropped ? [] : words.flatMap((word) => known.get(word) ?? []);
  if (!moments.length) {
    const name = `${tool === 'argo' ? 'Argo CD' : 'Helm'} ${storableText(text.trim(), 200)} hook`;
    return { skip: true, message: `this ${name} is skipped: it never runs` };
  }
  const isAwaited = ['Job.batch', 'Pod'].includes(groupKindOf(object));
  return { skip: false, tool, moments, isAwaited, ...policiesOf(annotations) };
}

/** A hook that was given only `generateName` bears that as its name, until a run gives it one. */
export function hasGeneratedName({ metadata }: KubeObject): boolean {
  return metadata.generateName === metadata.name;
}
