// The manifest of a write whose outcome was lost. Its intent has only a hash, since a copy would cost every write. So the
// revision that sent it is rendered again, and the hash tells whether that has given the same.
import { refOf } from '@plumbline/model';
import type { Desired, Manifests } from './context';
import type { Situation, Subject } from './decision';

/** For a plan, which records nothing, and must read no more than its caller may. */
export const noManifests = (): Promise<Manifests> => Promise.resolve(new Map());

/** Undefined where the revision is gone, or gives another manifest by now, as a blueprint whose inputs have changed. */
export async function sentManifest(
  situation: Pick<Situation, 'manifestsOf'>,
  { desired, baseline, child, target }: Subject,
  { hash, generation }: { hash: string; generation?: number },
): Promise<Desired | undefined> {
  if (hash === desired?.hash) return desired;
  const applied = baseline && hash === child.appliedHash && { object: baseline.declared, origin: baseline.origin };
  const found = applied || (generation !== undefined && (await situation.manifestsOf(generation)).get(hash));
  return found ? { target, ref: refOf(found.object), object: found.object, origin: found.origin, hash } : undefined;
}
