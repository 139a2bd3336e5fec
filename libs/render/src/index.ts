export { applyStageOf } from './manifests/apply-stage';
export { cleanObject } from './manifests/clean-object';
export { hookOf } from './manifests/hooks';
export { readManifests } from './manifests/read-manifests';
export type { Document, InputLimits } from './text/document';
export { parseDocuments } from './text/parse-documents';
export { DEFAULT_MAX_ALIAS_BYTES } from './text/yaml-values';
