import { readFileSync } from 'node:fs';
import { applyOverrides, parseDocuments } from '..';

test('the worked example in the docs gives the result that it shows', async () => {
  const page = readFileSync(`${__dirname}/../../../../docs/reference/overrides.md`, 'utf8');
  const [{ manifests, overrides }, shown] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(
    ([, text]) => parseDocuments(text, { maxChildren: 1, maxDepth: 20 })[0].value,
  );
  expect((await applyOverrides({ object: manifests[0] }, overrides, {})).spec.template.spec).toEqual(shown);
});
