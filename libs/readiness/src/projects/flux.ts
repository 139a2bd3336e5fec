// From the CRDs and specifications in `fluxcd/source-controller`. All of Flux's controllers keep to the same conditions.
import { isTrue } from '../clauses';
import { inGroup, type Project } from '../rule';

/** Flux notes the generation in the status only once it succeeds or stalls, but in each condition at once. */
const RECONCILED = {
  ignoresObservedGeneration: true,
  failed: isTrue('Stalled'),
  current: `${isTrue('Ready')} && !${isTrue('Reconciling')}`,
  shows: { bad: ['Stalled'], good: ['Ready'], otherwise: 'it is being reconciled' },
} as const;

export const FLUX: Project = {
  name: 'Flux',
  // An Alert and a Provider have no status.
  rules: [
    {
      kinds: [
        'Kustomization.kustomize.toolkit.fluxcd.io',
        'HelmRelease.helm.toolkit.fluxcd.io',
        'Receiver.notification.toolkit.fluxcd.io',
        ...inGroup('source.toolkit.fluxcd.io', 'Bucket', 'GitRepository', 'HelmChart', 'OCIRepository'),
        ...inGroup('image.toolkit.fluxcd.io', 'ImagePolicy', 'ImageRepository', 'ImageUpdateAutomation'),
      ],
      ...RECONCILED,
    },
    {
      kinds: ['HelmRepository.source.toolkit.fluxcd.io'],
      ...RECONCILED,
      // No controller looks at one of type `oci`.
      current: `spec.?type.orValue('') == 'oci' || ${RECONCILED.current}`,
    },
  ],
};
