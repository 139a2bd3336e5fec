// The deletes that wait for a person's word. Waiting does not help, so each stalls its composition.
import { counted, DELETION_UNCONFIRMED, PRUNE_UNCONFIRMED, shortNameOf, type Failure } from '@plumbline/model';
import { refusal } from '@plumbline/planner';
import type { PassContext } from '../pass/context';

const MOST_NAMED = 5;

export function unconfirmedDeletes({ home, header, revision, inventory }: PassContext): Failure[] {
  const { name, owner, deletion } = header;
  if (deletion) return [];
  if (owner?.type === 'root' && owner.isLetGo) {
    const cause =
      owner.consumer && home.targets.home.isGone
        ? `the provider is gone, and ${shortNameOf(owner)} may still be in its consumer`
        : `${shortNameOf(owner)} was deleted while nobody watched, and nothing tells whether that was an orphaning`;
    const way = `its children stay until \`plumbline delete ${name}\`, with or without --orphan`;
    return [refusal(DELETION_UNCONFIRMED, `${cause}; ${way}`)];
  }

  const { unconfirmed, toApply } = inventory.sets;
  if (!unconfirmed.size || toApply.size || !revision.isWhole) return [];
  const names = [...unconfirmed].map(({ state }) => shortNameOf(state.stored.ref)).sort();
  const cause = `${counted(names.length, 'child', 'children')} would be pruned, which is more than half, such as ${names.slice(0, MOST_NAMED).join(', ')}`;
  return [refusal(PRUNE_UNCONFIRMED, `${cause}; confirm that with \`plumbline confirm-prune ${name}\``)];
}
