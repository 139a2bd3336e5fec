// An action as a plan shows it. Writes are tried by dry run.
import { declaredEdits, sizeNote, unstoredNote, type WriteGoal, type WriteSteps } from '@plumbline/drift';
import { applyObject, failedWith, replaceObject, type Connection, type WriteOptions } from '@plumbline/kube';
import { isRemoval, type KubeObject, type PlanItem } from '@plumbline/model';
import { replicasNote } from './autoscaling';
import { changesOfApply, changesOfRecreation, restartsPods } from './changes';
import type { Decision, Subject } from './decision';
import { createChild, isRefusedForDuplicates, predictWithDuplicates, replacementOf, stepsOf } from './duplicates';
import { refusalOfIgnored } from './ignored-changes';
import { mayRecreate, goalAfterRefusal } from './refused-write';
import { rolloutNote } from './users';
import { resizeFor } from './resize';
import { ServerWarnings } from './server-warnings';

/** A plan's item, without the name of its child. `turn` orders the children that go last. */
export type PlannedAction = Pick<PlanItem, 'action'> & Partial<Omit<PlanItem, 'child'>> & { turn?: number };

const TRACKING_MARKS: [tool: string, key: RegExp][] = [
  ['Helm', /^meta\.helm\.sh\/release-name$/],
  ['Argo CD', /^argocd\.argoproj\.io\/(tracking-id|instance)$/],
  ['Flux', /^(kustomize|helm)\.toolkit\.fluxcd\.io\/name$/],
];

function trackingWarning({ metadata: { labels, annotations } }: KubeObject): string | undefined {
  const keys = Object.keys({ ...labels, ...annotations });
  const tools = TRACKING_MARKS.filter(([, pattern]) => keys.some((key) => pattern.test(key))).map(([tool]) => tool);
  return tools.length
    ? `it bears the tracking marks of ${tools.join(' and ')}: stop that from applying or pruning it first`
    : undefined;
}

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join('; ') || undefined;
}

async function dryRunSteps(
  connection: Connection,
  goal: WriteGoal,
  steps: WriteSteps,
  live: KubeObject,
  onWarning: WriteOptions['onWarning'],
): Promise<KubeObject> {
  const options = { dryRun: true, onWarning };
  try {
    const applied = await applyObject(connection, steps.body, live, options);
    if (!steps.managedFields) return applied;
  } catch (error) {
    if (isRefusedForDuplicates(error, steps.body))
      return replaceObject(connection, await replacementOf(connection, goal, steps, live), options);
    const mayLackClaim = live.apiVersion !== steps.body.apiVersion || failedWith(error, 'Invalid');
    if (!steps.managedFields || !mayLackClaim) throw error;
  }
  // A dry run cannot apply on top of a claim, so the predicted result is tried as a replace. A replace drops unknown
  // fields in silence, so the apply has been tried first, only to find those. Without its claim it may well be invalid.
  return replaceObject(connection, await predictWithDuplicates(goal, steps, live), options);
}

/** What the write would send and leave, or `recreate` where it would delete the object and create it anew. */
export async function dryRunWrite(
  connection: Connection,
  goal: WriteGoal,
  live: KubeObject,
  onWarning?: WriteOptions['onWarning'],
): Promise<{ sent: KubeObject; after: KubeObject } | 'recreate'> {
  const ignored = refusalOfIgnored(goal, live);
  if (ignored) {
    if (await mayRecreate(connection, goal, live, ignored)) return 'recreate';
    throw ignored;
  }
  const resize = await resizeFor(connection, goal, live);
  if (resize) return { sent: goal.policy.declared, after: resize.predicted };

  const steps = await stepsOf(goal, live);
  try {
    return { sent: steps.body, after: await dryRunSteps(connection, goal, steps, live, onWarning) };
  } catch (error) {
    if (!failedWith(error, 'Invalid')) throw error;
    const next = goalAfterRefusal(goal, live, steps.body, error);
    if (next) return dryRunWrite(connection, next, live, onWarning);
    if (await mayRecreate(connection, goal, live, error)) return 'recreate';
    throw error;
  }
}

/** For an object that is to go, and does not exist yet. */
export const MAY_STILL_COME: PlannedAction = {
  action: 'unknown',
  message: 'its create may be still on its way, and it goes if that lands',
};

export async function dryRunAction(
  { child, target, baseline }: Subject,
  { action, live }: Decision,
): Promise<PlannedAction> {
  const heard = new ServerWarnings();
  const { onWarning } = heard;
  switch (action.type) {
    case 'none': {
      const message = baseline && live && joinNotes(sizeNote(baseline.declared, live), child.status.unstored);
      return { action: 'unchanged', message, warnings: child.status.warnings?.slice() };
    }
    case 'forget':
      if (!child.uid && !child.intent && !child.status.observed)
        return { action: 'skip', message: 'it was never applied' };
      if (action.gone && !child.uid && child.intent && !isRemoval(child.intent)) return MAY_STILL_COME;
      return { action: 'skip', message: action.gone ? 'it is already gone' : 'it is not ours, and stays as it is' };
    case 'prune':
    case 'release':
      return { action: action.type, message: action.cause };
    case 'awaitRollout':
      return { action: 'prune', message: rolloutNote(action.users) };
    case 'goLast':
      return { action: action.removal, message: action.cause, turn: action.turn };
    case 'refuse':
      return { action: action.next ?? 'conflict', message: action.failure.message };
    case 'create': {
      const created = await createChild(target.connection, action.object, { dryRun: true, onWarning });
      const message = await unstoredNote(action.object, created, action.origin?.secretPaths);
      return { action: 'create', message, warnings: heard.redacted([action.object], action.origin) };
    }
    case 'write': {
      const { goal, live, purpose, origin } = action;
      const tried = await dryRunWrite(target.connection, goal, live, onWarning);
      if (tried === 'recreate') {
        const hasPods = live.kind === 'Pod' || JSON.stringify(live.spec ?? {}).includes('"containers"');
        return {
          action: 'update',
          changes: baseline && (await changesOfRecreation(baseline, goal.policy, origin)),
          restartsPods: hasPods,
          message: 'an immutable field changes, so it is deleted and created anew',
        };
      }
      const { sent, after } = tried;
      const changes = await changesOfApply(live, after, goal.policy, origin, baseline?.origin);
      const effects = {
        changes,
        restartsPods: restartsPods(live, changes),
        warnings: heard.redacted([sent, live], origin),
      };
      const overruled = joinNotes(
        replicasNote(goal.policy.declared, after) ?? sizeNote(goal.policy.declared, after),
        await unstoredNote(sent, after, origin?.secretPaths),
      );
      if (purpose === 'adopt')
        return { ...effects, action: 'adopt', message: joinNotes(trackingWarning(live), overruled) };
      const revertsDrift = goal.revert.length > declaredEdits(goal, after).length;
      const message = joinNotes(revertsDrift ? 'its drift is reverted' : undefined, overruled);
      return { ...effects, action: changes.length ? 'update' : 'unchanged', message };
    }
  }
}
