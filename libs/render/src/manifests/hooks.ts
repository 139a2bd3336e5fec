import { storableText, type KubeObject } from '@plumbline/model';

const RUNS_AT_APPLY = /^((pre|post)-(install|upgrade)|crd-install)$/;
const ARGO_MARKS = ['argocd.argoproj.io/hook', 'argocd.argoproj.io/sync-wave'];

/** What becomes of another tool's hook or ordering mark. Undefined for an object that has none. */
export function hookOf({ metadata: { annotations = {} } }: KubeObject): { skip: boolean; message: string } | undefined {
  const events = (annotations['helm.sh/hook'] ?? '')
    .split(',')
    .map((event) => event.trim().toLowerCase())
    .filter(Boolean);
  const hook = `Helm ${storableText(events.join(', '), 200)} hook`;
  if (events.length > 0 && !events.some((event) => RUNS_AT_APPLY.test(event))) {
    return { skip: true, message: `this ${hook} is skipped: it is not part of an install or an upgrade` };
  }
  const notes = [
    ...(events.length > 0 ? [`this ${hook} is applied as an ordinary child, in no special order`] : []),
    ...ARGO_MARKS.filter((mark) => mark in annotations).map((mark) => `Argo CD's ${mark} has no effect`),
  ];
  return notes.length > 0 ? { skip: false, message: notes.join('; ') } : undefined;
}
