import fc from 'fast-check';
import { compose, configMap, definition } from '../test/samples';
import { checkValues, compileBlueprint, sketch } from '.';

async function sketchOf(source: never, given: object) {
  const blueprint = compileBlueprint(source);
  const values = checkValues(blueprint, given as never);
  return sketch(blueprint, { name: 'shop', namespace: 'prod', uid: 'uid-1', values });
}

test('where only values decide, a sketch names the children that an evaluation gives', async () => {
  const source = definition(
    [
      configMap('main', {}, { includeWhen: ['${schema.spec.on}'] }, '${schema.metadata.name}'),
      configMap('copy', {}, {}, '${main.metadata.name}-copy'),
      configMap('pages', {}, { forEach: [{ page: '${schema.spec.pages}' }] }, 'page-${string(page)}'),
    ],
    { spec: { on: 'boolean', pages: '[]integer' } },
  );
  const property = fc.asyncProperty(
    fc.record({ on: fc.boolean(), pages: fc.uniqueArray(fc.nat(99)) }),
    async (values) => {
      const names = (await sketchOf(source, { ...values })).map(({ head }) => head.metadata.name);
      expect(names.sort()).toEqual((await compose(source, { values: { ...values } })).names.sort());
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('what a live object decides is left open', async () => {
  const source = definition([
    configMap('main', { a: 'x' }),
    configMap('named', {}, {}, '${main.data.a}'),
    configMap('maybe', {}, { includeWhen: ['${main.data.a == "x"}'] }),
  ]);
  const sketches = await sketchOf(source, {});
  expect(sketches.map(({ id, isNamed, isConditional }) => [id, isNamed, isConditional]).sort()).toEqual([
    ['main', true, false],
    ['maybe', true, true],
    ['named', false, false],
  ]);
});
