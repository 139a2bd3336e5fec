import type { Json, JsonObject, KubeObject } from '@plumbline/model';
import type { Blueprint } from './blueprint';
import type { Evaluation, Instance, World } from './world';

export type { Blueprint } from './blueprint';
export type { Delay, Evaluation, ExternalRef, Instance, RenderedChild, World } from './world';

export declare function compileBlueprint(definition: Json): Blueprint;
export declare function checkValues(blueprint: Blueprint, values: JsonObject, previous?: JsonObject): JsonObject;
export declare function crdOf(blueprint: Blueprint, options: { overridable: boolean }): KubeObject;
export declare function evaluate(blueprint: Blueprint, instance: Instance, world: World): Promise<Evaluation>;
