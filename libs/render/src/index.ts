export { cleanObject } from './manifests/clean-object';
export {
  duplicatePathsOf,
  foldDuplicates,
  foldsTo,
  listsWithDuplicates,
  type ListWithDuplicates,
} from './manifests/duplicates';
export { hasGeneratedName, hookOf, runsOnDelete, type Hook } from './manifests/hooks';
export { isChild, placementOf, type Placement } from './manifests/placement';
export { readManifests } from './manifests/read-manifests';
export { acceptedOverride, isAcceptable, withoutPaths } from './overrides/accepted';
export { acceptedValueAt } from './overrides/accepted-patch';
export { applyOverrides, needsSchema } from './overrides/apply-overrides';
export { checkMergeCost, checkOverrides } from './overrides/check-overrides';
export { itemize, type Edited } from './overrides/itemize';
export { kustomizePatchesOf } from './overrides/kustomize-patches';
export { withoutLapsed } from './overrides/lapses';
export { mergeSchemasOfCrd, mergeSchemasOfOpenApi, type MergeSchema } from './overrides/merge-schema';
export { listKeysAt } from './overrides/cursor';
export { withoutSuperseded } from './overrides/superseded';
export { tooManyChildren, type Document, type InputLimits } from './text/document';
export { parseDocuments } from './text/parse-documents';
export { DEFAULT_MAX_ALIAS_BYTES } from './text/yaml-values';
