// From a draft to the spec that a revision stores.
import { checkValues } from '@plumbline/blueprint';
import { invalid, type JsonObject, type Spec } from '@plumbline/model';
import { checkOverrides } from '@plumbline/render';
import { isViewer } from '../access/caller';
import type { Call } from '../operation';
import type { Draft } from './drafting';
import { checkFirstValues } from './first-values';
import { checkOrderAndReadiness } from './ordering';
import { requireBlueprint } from './require-blueprint';
import { valuesWithoutSecrets } from './viewing';

async function pinBlueprint(
  call: Call,
  wanted: NonNullable<Draft['blueprint']>,
  values: JsonObject,
  before: Spec | undefined,
): Promise<Pick<Spec, 'blueprint' | 'values'>> {
  const { version, compiled } = await requireBlueprint(call, wanted);
  const same = before?.blueprint?.name === wanted.name ? before : undefined;
  const previous = same && isViewer(call) ? await valuesWithoutSecrets(call, same) : same?.values;
  return { blueprint: { name: wanted.name, version }, values: checkValues(compiled, values, previous) };
}

/** An empty list or map is how a partial spec clears a field, and must make no other spec than leaving the field out. */
export function withoutEmpty<T extends object>(fields: T, names: (keyof T)[]): T {
  const empty = names.filter((name) => !Object.keys(fields[name] ?? {}).length);
  return { ...fields, ...Object.fromEntries(empty.map((name) => [name, undefined])) };
}

/** Fills in the defaults, pins the blueprint, and refuses what is wrong whatever the workspace says. */
export async function settleSpec(call: Call, draft: Draft, before: Spec | undefined): Promise<Spec> {
  const { manifests, blueprint, values, namespace = 'default', mode = 'revert', adopt = false } = draft;
  if (manifests && blueprint) throw invalid('.blueprint', 'give either manifests or a blueprint, not both');
  if (!manifests && !blueprint) {
    throw invalid('.manifests', 'give manifests or a blueprint; to remove every child, delete the composition');
  }
  if (values && !blueprint) throw invalid('.values', 'only a blueprint takes values: manifests are never templated');
  const pinned = blueprint && (await pinBlueprint(call, blueprint, values ?? {}, before));
  const spec: Spec = {
    ...withoutEmpty(draft, ['overrides', 'keys', 'drift', 'dependsOn', 'readiness', 'setOnce', 'rotate']),
    blueprint: pinned?.blueprint,
    values: pinned?.values,
    namespace,
    mode,
    adopt,
  };
  if (spec.overrides && manifests) await call.parser.checkOverrides(spec, call.tenant.id);
  else checkOverrides(manifests ?? [], spec);
  await checkFirstValues(spec);
  await checkOrderAndReadiness(spec);
  return spec;
}
