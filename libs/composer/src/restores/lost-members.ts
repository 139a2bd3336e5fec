// A restored fleet makes anew the members that it gained after the backup. With `adopt`, they would get its older spec.
import { KubeError } from '@plumbline/kube';
import { COMPOSITION_LABEL, OWNER_ANNOTATION, WORKSPACE_LABEL } from '@plumbline/model';
import type { CompositionHeader, WorkspaceSite } from '@plumbline/store';
import type { Step } from '../pass/plan-batch';

/** Whether a member is about to adopt the child of its namesake in this very workspace, which the database lacks. */
export function adoptsFromLostMember(site: WorkspaceSite, header: CompositionHeader, { decision }: Step): boolean {
  if (header.owner?.type !== 'fleet' || decision instanceof KubeError) return false;
  const { action } = decision;
  if (action.type !== 'write' || action.purpose !== 'adopt') return false;
  const { labels, annotations } = action.live.metadata;
  return (
    labels?.[WORKSPACE_LABEL] === site.id &&
    labels[COMPOSITION_LABEL] !== header.id &&
    annotations?.[OWNER_ANNOTATION] === `${site.tenant}/${site.name}/${header.name}`
  );
}
