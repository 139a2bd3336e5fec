import { CRD_KIND, groupKindOf } from '@plumbline/model';

const FIRST = ['Namespace', CRD_KIND];

/** A webhook whose server is still to come would refuse the other children. */
const LAST = [
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
];

/** Children are applied stage by stage, and pruned in reverse. */
export function applyStageOf(object: { apiVersion: string; kind: string }): 0 | 1 | 2 {
  const groupKind = groupKindOf(object);
  if (FIRST.includes(groupKind)) return 0;
  return LAST.includes(groupKind) ? 2 : 1;
}
