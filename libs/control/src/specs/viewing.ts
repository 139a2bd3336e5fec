// The stored spec as a viewer's plan may use it. Whatever is compared with a stored secret, or carries one to a workspace,
// could confirm a guess at it.
import {
  acceptedPasswords,
  appliedGenerationOf,
  isObject,
  mapPaced,
  MASK,
  matchesTarget,
  parsePath,
  refIn,
} from '@plumbline/model';
import type { Json, JsonObject, KubeObject, Override, SetOnce, Spec } from '@plumbline/model';
import { compiledBlueprint, type Viewer } from '@plumbline/planner';
import type { Composition } from '@plumbline/store';
import type { Call } from '../operation';
import { maskSpec } from './revision-view';

/** What is rendered may not contain the mask, so this stands in for it. It is valid both as text and as base64. */
const STAND_IN = 'AAAA';

function withStandIns(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => withStandIns(item)!);
  if (!isObject(value)) return value === MASK ? STAND_IN : value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, withStandIns(inner)]));
}

function mayPatchSecret({ target }: Override, { manifests, namespace }: Spec): boolean {
  const matches = (secret: KubeObject): boolean => matchesTarget(target, refIn(secret, namespace));
  return manifests?.some((object) => object.kind === 'Secret' && matches(object)) ?? true;
}

/** The composition with no secret in its spec, so that nothing which is derived from it can depend on one. */
export async function asViewed(call: Call, spec: Spec): Promise<Spec> {
  const masked = await maskSpec(call, spec);
  const overrides = await mapPaced(spec.overrides ?? [], (override, index) => {
    const shown = masked.overrides![index]!;
    const mayContainSecret = override.accepted !== undefined || mayPatchSecret(override, spec);
    return mayContainSecret ? { ...shown, patch: withStandIns(shown.patch) as JsonObject } : override;
  });
  const manifests = masked.manifests?.map((object) =>
    object.kind === 'Secret' ? (withStandIns(object) as KubeObject) : object,
  );
  const values = withStandIns(masked.values) as JsonObject | undefined;
  return { ...masked, manifests, values, overrides: spec.overrides && overrides };
}

/** The stored values that `immutable` and `oldSelf` may be checked against: the fields that hold no secret. */
export async function valuesWithoutSecrets(
  call: Call,
  { blueprint, values = {} }: Spec,
): Promise<JsonObject | undefined> {
  const compiled = blueprint && (await compiledBlueprint(call.db, call.tenant.id, blueprint));
  const firstSteps = compiled?.secretValues.map((path) => parsePath(path)[0]);
  if (!firstSteps?.every((step) => step?.type === 'field')) return undefined;
  const secret = new Set(firstSteps.map(({ name }) => name));
  return Object.fromEntries(Object.entries(values).filter(([name]) => !secret.has(name)));
}

/** Until the newest revision is applied, any child may still have a first value or an accepted edit that it has dropped. */
const EVERY_CHILD: SetOnce[] = [{ target: {}, paths: [] }];

export async function viewerOf(call: Call, current: (Composition & { spec: Spec }) | undefined): Promise<Viewer> {
  const stored = current?.spec;
  const isApplied = !current || appliedGenerationOf(current.status) === current.generation;
  const hidden = stored ? acceptedPasswords(stored) : new Set<string>();
  const setOnce = isApplied ? stored?.setOnce : EVERY_CHILD;
  if (!stored?.blueprint) return { seesObserved: true, hidden, setOnce };
  const compiled = await compiledBlueprint(call.db, call.tenant.id, stored.blueprint);
  return { seesObserved: compiled?.secretSlots.size === 0, hidden, setOnce };
}
