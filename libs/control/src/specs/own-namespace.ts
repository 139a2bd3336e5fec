// `createNamespace`: the composition's namespace as one more manifest.
import {
  groupKindOf,
  invalid,
  Problem,
  reachesNamespace,
  refOf,
  TARGET_ANNOTATION,
  type KubeObject,
} from '@plumbline/model';
import { readChild } from '@plumbline/planner';
import { workspaceOf } from '../lookups';
import type { Call } from '../operation';
import type { Current } from './current';
import type { Draft } from './drafting';

/** A namespace that is there already is left to whoever has it, so that several compositions can share one. */
export async function withOwnNamespace(
  call: Call,
  workspace: string,
  draft: Draft,
  current: Current | undefined,
): Promise<Draft> {
  const { manifests, namespace = 'default' } = draft;
  if (!manifests) throw invalid('.createNamespace', 'it goes with manifests: a blueprint declares its own namespace');
  // An overlay writes its namespace into each object, and the composition then needs none.
  const [named, another] = new Set(manifests.flatMap(({ metadata }) => metadata.namespace ?? []));
  const name = namespace === 'default' && named && !another ? named : namespace;
  const isIt = (object: KubeObject): boolean =>
    groupKindOf(object) === 'Namespace' &&
    object.metadata.name === name &&
    (object.metadata.annotations?.[TARGET_ANNOTATION] ?? workspace) === workspace;
  // Objects beyond a limit are refused later, and nothing must tell whether their namespace exists.
  const { scope } = call.access;
  if (manifests.some(isIt) || !reachesNamespace(scope, name)) return draft;

  const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  const existsApart = async (): Promise<boolean> =>
    (await readChild(call, (await workspaceOf(call, workspace)).id, refOf(manifest))) !== undefined;
  if (!current?.spec.manifests?.some(isIt) && (await existsApart())) return draft;
  if (scope.namespaces)
    throw new Problem(
      'Forbidden',
      `Namespace/${name} does not exist, and a caller that is limited to namespaces cannot create one`,
    );
  return { ...draft, manifests: [manifest, ...manifests] };
}
