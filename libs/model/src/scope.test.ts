import fc from 'fast-check';
import { commonNamespaces, isWithin, reachesNamespace, reachesWorkspace, UNLIMITED } from './scope';

const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 4 });
const name = textOf('a', 'b');
const globs = fc.option(fc.array(textOf('a', 'b', '*'), { minLength: 1, maxLength: 3 }));
const scope = fc.record({ workspaces: fc.option(fc.array(name, { minLength: 1, maxLength: 3 })), namespaces: globs });
const runs = { seed: 20, numRuns: 3000 };

test('a scope that is within another reaches nothing that the other does not', () => {
  let within = 0;
  fc.assert(
    fc.property(scope, scope, fc.option(name, { nil: undefined }), name, (inner, outer, namespace, workspace) => {
      expect([isWithin(inner, inner), isWithin(inner, UNLIMITED)]).toEqual([true, true]);
      if (!isWithin(inner, outer)) return;
      within++;
      if (reachesNamespace(inner, namespace)) expect(reachesNamespace(outer, namespace)).toBe(true);
      if (reachesWorkspace(inner, workspace)) expect(reachesWorkspace(outer, workspace)).toBe(true);
    }),
    runs,
  );
  expect(within).toBeGreaterThan(100);
});

test('what two limits have in common is within both, and has each wanted namespace that both reach', () => {
  fc.assert(
    fc.property(globs, globs, name, name, (one, other, wanted, any) => {
      const reaches = (namespaces, namespace) => reachesNamespace({ namespaces }, namespace);
      const common = commonNamespaces(one, other, [wanted]);
      expect(reaches(common, wanted)).toBe(reaches(one, wanted) && reaches(other, wanted));
      if (reaches(common, any)) expect([reaches(one, any), reaches(other, any)]).toEqual([true, true]);
    }),
    runs,
  );
});

test.each([undefined, '', '?', 'shop/../bank', 'shop%2f', 'Shop', 'shop '])('no glob reaches %j', (namespace) => {
  expect(reachesNamespace({ namespaces: ['*', 'shop*'] }, namespace)).toBe(false);
  expect(reachesNamespace(UNLIMITED, namespace)).toBe(true);
});
