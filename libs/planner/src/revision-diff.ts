// How two revisions of a composition differ. No workspace is asked.
import {
  canonicalJson,
  changesOfSpec,
  eachPaced,
  identityOf,
  mapPaced,
  maskedChange,
  refIn,
  refOf,
} from '@plumbline/model';
import {
  namesChild,
  TARGET_ANNOTATION,
  type KubeObject,
  type PlanItem,
  type RevisionDiff,
  type Spec,
} from '@plumbline/model';
import type { Database } from '@plumbline/store';
import { changeOfCreation, changesOfApply, restartsPods } from './changes';
import { secretValuesOf } from './compiled-blueprints';
import { itemOf } from './plan-item';
import { plainChange, PlanSizeLimit } from './plan-size-limit';
import { SetOnceRules, withValuesFrom } from './set-once-paths';
import { rulesOf } from './situation';

export interface DiffRequest {
  tenantId: string;
  workspace: string;
  from: Spec;
  to: Spec;
  /** The children whose set-once values were rotated between the two, as `rotate` names them. */
  rotated: string[];
  /** A manifest that only `to` has is given whole. */
  full?: boolean;
  /** Passwords are masked, as in a viewer's plan. */
  isForViewer: boolean;
}

/** Both revisions are read in one default namespace, since only a workspace knows which kinds move with that. */
function byIdentity({ manifests = [] }: Spec, namespace: string): Map<string, KubeObject> {
  const keyOf = (object: KubeObject): string =>
    `${object.metadata.annotations?.[TARGET_ANNOTATION]}/${identityOf(refIn(object, namespace))}`;
  return new Map(manifests.map((object) => [keyOf(object), object]));
}

export async function diffRevisions(db: Database, request: DiffRequest): Promise<RevisionDiff> {
  const { tenantId, workspace, from, to, rotated, full, isForViewer } = request;
  const sizeLimit = new PlanSizeLimit(request);
  const show = isForViewer ? maskedChange : plainChange;
  const secretValues = [...(await secretValuesOf(db, tenantId, from)), ...(await secretValuesOf(db, tenantId, to))];
  const ofSpec = await sizeLimit.fit(await mapPaced(changesOfSpec(from, to, secretValues), (one) => one), show);

  const [before, after, rules] = [byIdentity(from, to.namespace), byIdentity(to, to.namespace), rulesOf(to, [])];
  const items: PlanItem[] = [];
  const add = (object: KubeObject, plan: Parameters<typeof itemOf>[2]): number =>
    items.push(itemOf(object.metadata.annotations?.[TARGET_ANNOTATION] ?? workspace, refOf(object), plan));
  const setOnce = new SetOnceRules(to.setOnce ?? []);
  // A chart gives other values there at each render, and none of them is applied.
  const withKept = (object: KubeObject, earlier: KubeObject): KubeObject => {
    const ref = refIn(object, to.namespace);
    const isRotated = rotated.some((name) => namesChild(name, ref));
    return isRotated ? object : withValuesFrom(object, earlier, setOnce.patternsFor(ref));
  };
  await eachPaced([...after], async ([key, given]) => {
    const earlier = before.get(key);
    const object = earlier ? withKept(given, earlier) : given;
    if (!earlier)
      return add(object, { action: 'create', ...(await sizeLimit.fit(full ? [changeOfCreation(object)] : [], show)) });
    if (canonicalJson(earlier) === canonicalJson(object)) return;
    const changes = await changesOfApply(earlier, object, rules.policyFor(object));
    const message = earlier.apiVersion === object.apiVersion ? undefined : `it was of ${earlier.apiVersion}`;
    const fitted = await sizeLimit.fit(changes, show);
    return add(object, { action: 'update', ...fitted, restartsPods: restartsPods(object, changes), message });
  });
  for (const [key, object] of before) if (!after.has(key)) add(object, { action: 'prune' });
  return { ...ofSpec, items };
}
