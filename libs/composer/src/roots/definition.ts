// A publication's definition is its CRD or its APIExport: installed where there is none, kept as the blueprint says where it
// is ours, and else left alone.
import { applyObject, patchObject, type WriteOptions } from '@plumbline/kube';
import { digestOf, no, PUBLICATION_ANNOTATION, withAnnotation, yes } from '@plumbline/model';
import type { ConditionState, JsonObject, KubeObject } from '@plumbline/model';
import { unreadinessOf } from '@plumbline/planner';
import { definitionWordOf, permitted, type Publishing } from './publishing';
import { pauseIfAhead, withStamp } from './stamp';

export const PAUSED = no('Paused', 'nothing is written until the pause ends');

const markOf = ({ home: { workspace }, publication }: Publishing): string =>
  `${workspace.tenant}/${workspace.name}/${publication.blueprint}`;

export function isOurs(publishing: Publishing, definition: KubeObject | undefined): boolean {
  return definition?.metadata.annotations?.[PUBLICATION_ANNOTATION] === markOf(publishing);
}

export function withMark(publishing: Publishing, crd: KubeObject): KubeObject {
  return withAnnotation(crd, PUBLICATION_ANNOTATION, markOf(publishing));
}

/** Why nothing may be installed in place of `live`, if so. */
export function obstacleIn(publishing: Publishing, live: KubeObject | undefined): ConditionState | undefined {
  const word = definitionWordOf(publishing);
  if (live && !isOurs(publishing, live)) {
    const remedy = `the annotation ${PUBLICATION_ANNOTATION}=${markOf(publishing)} hands it over`;
    return no('AlreadyExists', `the ${word} ${live.metadata.name} exists and is not this publication's; ${remedy}`);
  }
  if (!live?.metadata.deletionTimestamp) return undefined;
  return no('Terminating', `its ${word} is being deleted, and is then installed anew`);
}

function write(
  { home, publication }: Publishing,
  desired: KubeObject,
  live: KubeObject | undefined,
  options: WriteOptions,
): Promise<KubeObject> {
  const { connection } = home.targets.home;
  if (!live || !publication.spec.export) return applyObject(connection, desired, live, options);
  // An apply would leave the claims and the resources that someone has added. kcp's own field is the identity.
  const spec = { ...(desired.spec as JsonObject), maximalPermissionPolicy: null };
  return patchObject(connection, live, { metadata: desired.metadata, spec }, options);
}

/** Notes what it writes in the publication's status, so that a restart writes nothing and an edit is still seen. */
export async function installDefinition(
  publishing: Publishing,
  desired: KubeObject,
  live: KubeObject | undefined,
): Promise<ConditionState> {
  const { publication } = publishing;
  const word = definitionWordOf(publishing);
  const field = publication.spec.export ? 'export' : 'crd';
  const digest = digestOf(desired);
  const last = publication.status[field];
  const isAsApplied =
    last?.digest === digest && last.uid === live?.metadata.uid && live?.metadata.generation === last.generation;
  if (live && isAsApplied) {
    const unready = unreadinessOf(live);
    if (!unready) return yes('Installed', `the ${word} ${desired.metadata.name} is installed`);
    const isRefused = unready.failed && !publication.spec.export;
    return no(isRefused ? 'NamesTaken' : 'Progressing', `its ${word} is not served: ${unready.message}`);
  }

  if (live) await pauseIfAhead(publishing, live);
  const applied = await permitted(publishing, undefined, async (options) =>
    write(publishing, await withStamp(publishing, desired), live, options),
  );
  if (!applied) return PAUSED;
  const { uid, generation } = applied.metadata;
  publication.status = { ...publication.status, [field]: { uid, generation, digest } };
  return no('Progressing', `its ${word} is being installed`);
}
