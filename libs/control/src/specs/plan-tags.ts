// A plan's tag is its composition's, with the presence that the plan has seen. As `If-Match` it guards both.
import { readPresence, type Composition } from '@plumbline/store';
import { etagOf } from '../etags';
import type { Call } from '../operation';

/** Call it before the plan is made, so that whatever comes meanwhile voids the tag. */
export async function planTagOf({ db }: Call, { id, generation }: Composition): Promise<string> {
  return etagOf(id, generation).replace(/"$/, `+${await readPresence(db, id)}"`);
}

/** Any other `If-Match` stays as it is. */
export function splitPlanTag(ifMatch: string | undefined): { etag: string | undefined; presence?: string } {
  const [, start, presence] = /^([^,+]+)\+([0-9a-f]+)"$/.exec(ifMatch ?? '') ?? [];
  return { etag: presence ? `${start}"` : ifMatch, presence };
}
