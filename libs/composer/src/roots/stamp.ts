// Each write to a CRD or an APIExport is stamped with a time that the database stores first, so a later stamp shows a restored database.
import { digestOf, STAMP_ANNOTATION, withAnnotation, type KubeObject } from '@plumbline/model';
import { advanceStamp, knowsStamp } from '@plumbline/store';
import { definitionWordOf, type Publishing } from './publishing';
import { pauseAhead } from '../restores/pause-ahead';

/** Keyed, so that no hand edit can make one. */
function stampOf({ home, publication }: Publishing, time: number): string {
  return `${time}.${digestOf([home.salt, home.workspace.id, publication.blueprint, time])}`;
}

export async function withStamp(publishing: Publishing, object: KubeObject): Promise<KubeObject> {
  const time = await advanceStamp(publishing.home.settings.db, publishing.publication.id);
  return withAnnotation(object, STAMP_ANNOTATION, stampOf(publishing, time?.getTime() ?? 0));
}

/** An older schema would take fields from every root. A publication has no pause of its own, so its workspace gets one. */
export async function pauseIfAhead(publishing: Publishing, live: KubeObject): Promise<void> {
  const { home, publication } = publishing;
  const stamp = live.metadata.annotations?.[STAMP_ANNOTATION] ?? '';
  const time = Number.parseInt(stamp);
  if (Number.isNaN(time) || stamp !== stampOf(publishing, time)) return;
  if (await knowsStamp(home.settings.db, publication.id, new Date(time))) return;
  await pauseAhead(
    home,
    `the ${definitionWordOf(publishing)} of publication ${publication.blueprint} has had a later write`,
  );
  await advanceStamp(home.settings.db, publication.id, new Date(time));
}
