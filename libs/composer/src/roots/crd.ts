// A publication's CRD: installed where there is none, kept as the blueprint says where it is ours, and else left alone.
import { crdOf } from '@plumbline/blueprint';
import { applyObject } from '@plumbline/kube';
import { digestOf, no, PUBLICATION_ANNOTATION, yes, type KubeObject, type ConditionState } from '@plumbline/model';
import { loadBlueprint, unreadinessOf } from '@plumbline/planner';
import { pauseIfAhead, withStamp } from './crd-stamp';
import { permitted, type Publishing } from './publishing';

const markOf = ({ home: { workspace }, publication }: Publishing): string =>
  `${workspace.tenant}/${workspace.name}/${publication.blueprint}`;

export function isOurs(publishing: Publishing, crd: KubeObject | undefined): boolean {
  return crd?.metadata.annotations?.[PUBLICATION_ANNOTATION] === markOf(publishing);
}

async function desiredCrd(publishing: Publishing): Promise<KubeObject> {
  const { settings, workspace } = publishing.home;
  const { blueprint: name, spec } = publishing.publication;
  const blueprint = await loadBlueprint(settings.db, workspace.tenantId, { name, version: spec.version });
  const crd = crdOf(blueprint, { overridable: Boolean(spec.overridable?.length) });
  const annotations = { ...crd.metadata.annotations, [PUBLICATION_ANNOTATION]: markOf(publishing) };
  return { ...crd, metadata: { ...crd.metadata, annotations } };
}

/** Notes what it applies in the publication's status, so that a restart writes nothing and an edit is still seen. */
export async function installCrd(publishing: Publishing, live: KubeObject | undefined): Promise<ConditionState> {
  const { home, publication } = publishing;
  if (live && !isOurs(publishing, live)) {
    const remedy = `the annotation ${PUBLICATION_ANNOTATION}=${markOf(publishing)} hands it over`;
    return no('AlreadyExists', `the CRD ${live.metadata.name} exists and is not this publication's; ${remedy}`);
  }
  if (live?.metadata.deletionTimestamp)
    return no('Terminating', 'its CRD is being deleted, and is then installed anew');

  const desired = await desiredCrd(publishing);
  const digest = digestOf(desired);
  const last = publication.status.crd;
  const isAsApplied =
    last?.digest === digest && last.uid === live?.metadata.uid && live?.metadata.generation === last.generation;
  if (live && isAsApplied) {
    const unready = unreadinessOf(live);
    if (unready) return no(unready.failed ? 'NamesTaken' : 'Progressing', `its CRD is not served: ${unready.message}`);
    return yes('Installed', `the CRD ${desired.metadata.name} is installed`);
  }

  if (live) await pauseIfAhead(publishing, live);
  const { connection } = home.targets.home;
  const applied = await permitted(publishing, undefined, async (options) =>
    applyObject(connection, await withStamp(publishing, desired), live, options),
  );
  if (!applied) return no('Paused', 'nothing is written until the pause ends');
  const { uid, generation } = applied.metadata;
  publication.status = { ...publication.status, crd: { uid, generation, digest } };
  return no('Progressing', 'its CRD is being installed');
}
