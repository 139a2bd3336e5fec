import type { ObjectRef, PlanItem } from '@plumbline/model';
import type { PlannedAction } from './dry-run';

export function itemOf(workspace: string, ref: ObjectRef, plan: PlannedAction): PlanItem {
  return { child: { workspace, ...ref }, changes: [], restartsPods: false, ...plan };
}
