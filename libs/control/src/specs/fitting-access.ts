// A revision keeps the scope of the access that stores it, and its render is held to that. So of several accesses, the
// first that is not refused will not do: it must be one that reaches the spec, and no other may reach further.
import { firstFew, invalid, isLimitWithin, namespacesAmong, Problem, type Spec } from '@plumbline/model';
import type { Declared } from '@plumbline/planner';
import { isViewer, type Access } from '../access/caller';
import { placesOf, preferWider, reachesAll, type Places } from '../lookups';
import type { Call } from '../operation';

/** Where the spec reads and writes, as far as that is known without a workspace. */
function knownPlaces(spec: Spec, { children, references }: Declared): Places {
  const { targets, namespaces } = placesOf({ ...spec, manifests: children.map(({ object }) => object) });
  return { targets, namespaces: namespacesAmong([...namespaces, ...references.map(({ namespace }) => namespace)]) };
}

/** Children that are not known yet most likely go to the spec's namespace. */
function likelyPlaces(accesses: Access[], spec: Spec, declared: Declared): Places {
  const known = knownPlaces(spec, declared);
  if (known.namespaces.length && !declared.unknown.length) return known;
  const withOwn = { ...known, namespaces: namespacesAmong([...known.namespaces, spec.namespace]) };
  return accesses.some(({ scope }) => reachesAll(scope, withOwn)) ? withOwn : known;
}

/** Throws where the call is to be made with another access. */
export function checkAccessFits(call: Call, spec: Spec, declared: Declared, isNew: boolean): void {
  const { access, attempts } = call;
  // An editor's plan is to show what its write would do, whatever it may only view.
  const isPeer = (other: Access): boolean => isViewer({ access: other }) === isViewer(call);
  const accesses = call.accesses.filter(isPeer);
  if (accesses.length === 1) return;
  const places = likelyPlaces(accesses, spec, declared);
  const fits = ({ scope }: Access): boolean => reachesAll(scope, places);
  if (!fits(access)) {
    attempts.keepOnly(fits);
    const namespaces = places.namespaces.map((name) => (name ? `the namespace ${name}` : 'every namespace'));
    const names = [...namespaces, ...places.targets.map((name) => `the workspace ${name}`)];
    throw new Problem('Forbidden', `no one grant of the caller reaches the composition and ${firstFew(names, 10)}`);
  }

  preferWider(call, isPeer);

  // A wrong guess would show the composition, with its values, to another team.
  if (isNew && !places.namespaces.length && accesses.some(({ scope }) => !isLimitWithin(scope, access.scope)))
    throw invalid(
      '.namespace',
      'is needed: the caller has several grants, and nothing else tells which one this is for',
    );
}
