// A restored fleet makes anew the members that it gained after the backup. With `adopt`, they would get its older spec.
import { COMPOSITION_LABEL, OWNER_ANNOTATION, WORKSPACE_LABEL } from '@plumbline/model';
import type { Decision } from '@plumbline/planner';
import type { CompositionHeader, RegisteredWorkspace } from '@plumbline/store';

/** Whether a member is about to adopt the child of its namesake in this very workspace, which the database lacks. */
export function adoptsFromLostMember(
  workspace: RegisteredWorkspace,
  header: CompositionHeader,
  { action }: Decision,
): boolean {
  if (header.owner?.type !== 'fleet') return false;
  if (action.type !== 'write' || action.purpose !== 'adopt') return false;
  const { labels, annotations } = action.live.metadata;
  return (
    labels?.[WORKSPACE_LABEL] === workspace.id &&
    labels[COMPOSITION_LABEL] !== header.id &&
    annotations?.[OWNER_ANNOTATION] === `${workspace.tenant}/${workspace.name}/${header.name}`
  );
}
