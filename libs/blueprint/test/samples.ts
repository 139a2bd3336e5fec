// Small definitions, and an evaluation in which every child is applied at once.
import { checkValues, compileBlueprint, evaluate, type ExternalRef, type RenderedChild } from '../src';

export const definition = (resources: object[] = [], schema: object = {}): never =>
  ({
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    spec: { schema: { apiVersion: 'v1', kind: 'Shop', ...schema }, resources },
  }) as never;

export const configMap = (id: string, data: unknown = {}, more: object = {}, name = id.toLowerCase()) => ({
  id,
  template: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data },
  ...more,
});

export interface Scene {
  values?: object;
  /** By a child's name, what the server adds to it, or false where it is not applied. */
  live?: Record<string, object | false>;
  external?: object[];
}

export async function compose(source: never, { values = {}, live = {}, external = [] }: Scene = {}) {
  const blueprint = compileBlueprint(source);
  const children: RenderedChild[] = [];
  const asked: ExternalRef[] = [];
  const instance = { name: 'shop', namespace: 'prod', uid: 'uid-1', values: checkValues(blueprint, values as never) };
  const evaluation = await evaluate(blueprint, instance, {
    async child(child) {
      children.push(child);
      const added = live[nameOf(child)];
      return added === false ? undefined : ({ ...child.object, ...added } as never);
    },
    async external(ref) {
      asked.push(ref);
      return external as never;
    },
  });
  return { ...evaluation, blueprint, children, asked, names: children.map(nameOf) };
}

function nameOf({ object }: RenderedChild): string {
  return (object.metadata as { name: string }).name;
}

/** The JSON that one expression gives, with `schema.spec.it` set to `it`. */
export async function resultOf(expression: string, it: object = {}): Promise<unknown> {
  const source = definition([configMap('one', `\${${expression}}`)], { spec: { it: 'object' } });
  const { children, waiting } = await compose(source, { values: { it } });
  return children[0] ? children[0].object.data : waiting[0]?.message;
}
