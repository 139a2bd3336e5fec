// Accepted edits as strategic merge patches for kustomize. It reads the directives of an override otherwise, or copies
// them into its output, so each patch is worked out anew, as the difference that the edits make to their manifest.
import {
  acceptedPathsOf,
  fieldOf,
  groupBy,
  identityOfTarget,
  isCustomKind,
  isObject,
  jsonEqual,
} from '@plumbline/model';
import {
  MASK,
  passwordsIn,
  Problem,
  type AcceptedPath,
  type Json,
  type JsonObject,
  type KubeObject,
  type Override,
  type Spec,
} from '@plumbline/model';
import { withoutPaths } from './accepted';
import { applyOverride } from './apply-overrides';
import { finderOf } from './lapses';

/** The lists of Kubernetes' own kinds that kustomize merges by name, by the end of their paths. */
const MERGED_BY_NAME =
  /\.spec\.(containers|initContainers|volumes|imagePullSecrets)$|ontainers\.env$|^\.(webhooks|secrets)$/;
/** It merges these too, but misses a port that leaves out its protocol. So they go whole, as all other lists do. */
const MERGED_OTHERWISE =
  /\.spec\.(ports|hostAliases|topologySpreadConstraints)$|ontainers\.(ports|volumeMounts|volumeDevices)$|metadata\.finalizers$/;

/** The hash that kustomize adds to the name of a ConfigMap that it generates. */
const GENERATED_NAME = /-[245-9bcdfghkmt]{10}$/;

export interface KustomizePatches {
  /** One for each child, with the edits that it carries. */
  patches: { patch: KubeObject; edits: AcceptedPath[] }[];
  omitted: { edit: AcceptedPath; why: string }[];
}

/** `at` is a path without its list items, and undefined within a custom resource, whose lists kustomize never merges. */
function patchOf(before: Json | undefined, after: Json, at: string | undefined): Json {
  if (isObject(before) && isObject(after)) return patchOfMap(before, after, at);
  if (!Array.isArray(before) || !Array.isArray(after) || at === undefined) return after;
  const hasOwnNames = (list: Json[]): boolean => new Set(list.map(nameOf)).size === list.length;
  if (MERGED_BY_NAME.test(at) && hasOwnNames(before) && hasOwnNames(after)) return patchOfNamed(before, after, at);
  return MERGED_BY_NAME.test(at) || MERGED_OTHERWISE.test(at) ? [{ $patch: 'replace' }, ...after] : after;
}

function patchOfMap(before: JsonObject, after: JsonObject, at: string | undefined): JsonObject {
  const changed = Object.keys({ ...before, ...after }).filter(
    (name) => !jsonEqual(fieldOf(before, name), fieldOf(after, name)),
  );
  const below = (name: string): string | undefined => (at === undefined ? at : `${at}.${name}`);
  return Object.fromEntries(
    changed.map((name) => [name, patchOf(fieldOf(before, name), fieldOf(after, name) ?? null, below(name))]),
  );
}

const nameOf = (item: Json): Json | undefined => fieldOf(item, 'name');

/** Kustomize puts the items of a patch first. So those that come before a changed one are named too, and keep their places. */
function patchOfNamed(before: Json[], after: Json[], at: string): Json[] {
  const earlier = new Map(before.map((item) => [nameOf(item), item]));
  const names = new Set(after.map(nameOf));
  const kept = before.filter((item) => names.has(nameOf(item)));
  const last = after.findLastIndex((item, index) => !jsonEqual(item, kept[index]));
  return [
    ...after
      .slice(0, last + 1)
      .map((item) => ({ name: nameOf(item), ...(patchOf(earlier.get(nameOf(item)), item, at) as JsonObject) })),
    ...before.filter((item) => !names.has(nameOf(item))).map((item) => ({ name: nameOf(item), $patch: 'delete' })),
  ];
}

/** Their overrides, each without its other paths. */
function overridesOf(edits: AcceptedPath[]): Override[] {
  return [...groupBy(edits, ({ override }) => override)].flatMap(([override, own]) =>
    withoutPaths(override, (path) => !own.some((edit) => edit.path === path)),
  );
}

function mergedOf(manifest: KubeObject, edits: AcceptedPath[], { keys }: Spec): KubeObject | undefined {
  try {
    return overridesOf(edits).reduce((object, override) => applyOverride(object, override, { keys }), manifest);
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

/** A patch is for git, so it has no secret, whether or not the caller may see that. */
function whyOmitted(edit: AcceptedPath, manifest: KubeObject | undefined): string | undefined {
  const patch = overridesOf([edit])[0]?.patch ?? {};
  if (JSON.stringify([manifest, patch]).includes(MASK) || passwordsIn(patch).length)
    return 'it would hold a secret value';
  const isGenerated = manifest?.kind === 'ConfigMap' && GENERATED_NAME.test(manifest.metadata.name);
  return isGenerated ? 'kustomize generates its child from a file or a literal' : undefined;
}

/** `spec` is as the API shows it. */
export function kustomizePatchesOf(spec: Spec): KustomizePatches {
  const result: KustomizePatches = { patches: [], omitted: [] };
  const find = finderOf(spec);
  for (const all of groupBy(acceptedPathsOf(spec), ({ override }) => identityOfTarget(override.target)).values()) {
    const manifest = find(all[0]!.override.target);
    const edits: AcceptedPath[] = [];
    for (const edit of all) {
      const why = whyOmitted(edit, manifest);
      if (why) result.omitted.push({ edit, why });
      else edits.push(edit);
    }
    const merged = manifest && edits.length ? mergedOf(manifest, edits, spec) : undefined;
    if (!manifest || !merged) {
      result.omitted.push(...edits.map((edit) => ({ edit, why: 'it does not apply to a manifest alone' })));
      continue;
    }
    const {
      apiVersion,
      kind,
      metadata: { name, namespace },
    } = manifest;
    const { metadata, ...rest } = patchOfMap(manifest, merged, isCustomKind(manifest) ? undefined : '');
    const head = { name, ...(namespace && { namespace }), ...(metadata as JsonObject | undefined) };
    result.patches.push({ patch: { apiVersion, kind, metadata: head, ...rest }, edits });
  }
  return result;
}
