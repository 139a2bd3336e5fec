export type { Blueprint } from './blueprint';
export { compileBlueprint } from './compile';
export { crdOf } from './crd';
export { claimedKindsOf } from './destinations';
export { evaluate } from './evaluate';
export { sketch, type Sketch } from './sketch';
export { carryValues, type CarriedValues } from './carry-values';
export { checkValues } from './values';
export type { Delay, Evaluation, ExternalRef, Instance, RenderedChild, LiveObjects, Written } from './evaluation';
