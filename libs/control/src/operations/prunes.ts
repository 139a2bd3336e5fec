import { childRefSchema } from '@plumbline/model';
import { outlineKey } from '@plumbline/planner';
import { confirmWaitingPrune } from '@plumbline/store';
import { z } from 'zod';
import { emptyBody } from '../bodies/body';
import { actorOf } from '../access/caller';
import { checkIfMatch, etagOf, ifMatchSchema } from '../etags';
import { compositionOf, enqueue, inComposition } from '../lookups';
import { operation } from '../operation';

export const confirmPrune = operation({
  name: 'confirmPrune',
  summary: 'Let the large prune go on that waits as PruneUnconfirmed. It covers no later one',
  role: 'editor',
  writes: true,
  input: inComposition.extend({ ifMatch: ifMatchSchema }),
  body: emptyBody,
  output: z.object({ children: z.array(childRefSchema).describe('Those that waited. None where no prune waits') }),
  async handler(call, input) {
    const composition = await compositionOf(call, input);
    checkIfMatch(input.ifMatch, etagOf(composition.id, composition.generation));
    const children = await confirmWaitingPrune(call.db, composition, {
      ...actorOf(call.access),
      keyOf: (child) => outlineKey(child.workspace, child),
    });
    enqueue(call, [composition]);
    return { children };
  },
});
