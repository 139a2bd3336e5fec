// The marks that say that an object is to outlast its composition.
import { fields } from './field-path';
import type { KubeObject } from './kube-object';
import { PRUNE_ANNOTATION } from './marks';

const HELM_POLICY = 'helm.sh/resource-policy';
const ARGO_OPTIONS = 'argocd.argoproj.io/sync-options';
const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

/** All the paths that `asksToStay` reads. */
export const PRUNE_MARKS = [
  ...[PRUNE_ANNOTATION, HELM_POLICY, ARGO_OPTIONS, FLUX_PRUNE].map((name) => fields('metadata', 'annotations', name)),
  fields('metadata', 'labels', FLUX_PRUNE),
];

const says = (value: string | undefined, word: string): boolean => value?.trim().toLowerCase() === word;

/** Our own mark, or Helm's, Argo CD's or Flux's of the same meaning. */
export function asksToStay({ metadata: { annotations = {}, labels = {} } }: KubeObject): boolean {
  const argoOptions = (annotations[ARGO_OPTIONS] ?? '').split(',').map((option) => option.trim());
  return (
    says(annotations[PRUNE_ANNOTATION], 'never') ||
    says(annotations[HELM_POLICY], 'keep') ||
    argoOptions.some((option) => /^(Prune|Delete)=(false|confirm)$/.test(option)) ||
    [annotations[FLUX_PRUNE], labels[FLUX_PRUNE]].some((value) => says(value, 'disabled'))
  );
}
