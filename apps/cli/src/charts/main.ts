// The entry of a bundle of its own, since the parser of manifests would slow every other verb's start.
export { kustomizePatchesOf } from '@plumbline/render';
export { Failure } from '../failure';
export { renderChart } from './chart';
export { readSpecFile } from './spec-file';
