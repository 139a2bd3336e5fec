// What a submission would do, by the planner's dry runs.
import { changesOfFields, targetsOf, type Plan, type Spec } from '@plumbline/model';
import { previewPlan, type PlanRequest } from '@plumbline/planner';
import { unknownTarget } from '@plumbline/store';
import { z } from 'zod';
import { isViewer } from '../access/caller';
import { missingWorkspaces, workspaceOf } from '../lookups';
import type { Call } from '../operation';
import { pausedMessage } from '../paused-condition';
import { showFates } from './accepted-view';
import { planTagOf } from './plan-tags';
import { isLargeByPlan } from './prune-forecast';
import { maskSpec } from './revision-view';
import { isSameSpec } from './same-spec';
import { prepare, type Derive, type Submission } from './submitting';
import { viewerOf } from './viewing';

const RULES = ['mode', 'drift', 'keys', 'ordering', 'dependsOn', 'readiness'] as const;

export const planOptions = {
  full: z
    .boolean()
    .optional()
    .describe(
      'A child that is to be created gets one change, at `.`, with its whole manifest. A child has room for 3 MiB of changes',
    ),
};

export async function planOf(
  call: Call,
  submission: Submission & Pick<PlanRequest, 'full' | 'maxBytes'>,
  derive: Derive,
): Promise<Plan> {
  const { workspace, composition: name, full, maxBytes } = submission;
  const isRollback = submission.cause === 'rollback';
  const { current, spec, scope, forecast, fates } = await prepare(call, submission, derive);
  const [missing] = await missingWorkspaces(call, targetsOf(spec));
  if (missing !== undefined) throw unknownTarget(missing);
  const home = await workspaceOf(call, workspace);
  const { signal } = call;
  const viewer = isViewer(call) ? await viewerOf(call, current) : undefined;
  const masked = viewer && ((one: Spec): Promise<Spec> => maskSpec(call, one));
  const shown = masked ?? (async (one: Spec): Promise<Spec> => one);
  const predatesOrder = current?.cause === null && (await isSameSpec(await shown(current.spec), await shown(spec)));
  // A fleet's write takes the fleet's tag.
  const etag = current && !submission.isFromFleet ? await planTagOf(call, current) : undefined;
  const { items, leftByHooks, waitsFor } = await previewPlan(call, {
    ...{ workspaceId: home.id, name, spec, scope, viewer, masked, signal, full, maxBytes, isRollback },
    current: current && { ...current, predatesOrder },
  });
  const accepted = await showFates(call, { id: current?.id, workspace }, fates, spec);
  const paused = pausedMessage(
    current ?? { ...home, pause: null, workspacePause: home.pause && { ...home.pause, workspace } },
  );
  const changes = current && changesOfFields(current.spec, spec, RULES);
  return {
    items: [...leftByHooks, ...items],
    etag,
    waitsFor,
    paused,
    accepted,
    changes: changes?.length ? changes : undefined,
    needsConfirmPrune: forecast !== undefined && isLargeByPlan(forecast, items),
  };
}
