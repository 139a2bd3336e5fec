export type { Blueprint } from './blueprint';
export { compileBlueprint } from './compile';
export { crdOf } from './crd';
export { evaluate } from './evaluate';
export { sketch, type Sketch } from './sketch';
export { succeed, type Succession } from './succession';
export { checkValues } from './values';
export type { Delay, Evaluation, ExternalRef, Instance, RenderedChild, World } from './world';
