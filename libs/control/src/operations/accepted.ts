// The edits that a composition has accepted. `acceptDrift` adds one.
import {
  acceptedFateSchema,
  acceptedPathsOf,
  amendedSpec,
  childNameSchema,
  covers,
  jsonSchema,
} from '@plumbline/model';
import { namesChild, parsePath, pathSchema, Problem, refOfTarget, shownAcceptedPath } from '@plumbline/model';
import type { AcceptedPath, Override, Spec } from '@plumbline/model';
import { withoutPaths } from '@plumbline/render';
import { z } from 'zod';
import { ifMatchSchema } from '../etags';
import { absent, compositionOf, inComposition } from '../lookups';
import { operation } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';
import { showAccepted, showFates, shownValueOf } from '../specs/accepted-view';
import { currentOf } from '../specs/current';
import { submit } from '../specs/submitting';

const acceptedEditSchema = acceptedFateSchema
  .pick({ child: true, path: true, reason: true })
  .extend({
    value: jsonSchema.describe('Null where the edit removed it. Secrets and passwords are masked'),
    expiresAt: z.string().optional(),
  })
  .meta({ id: 'AcceptedEdit' });

export const listAccepted = operation({
  name: 'listAccepted',
  summary: "List a composition's accepted edits, one for each path, oldest first",
  role: 'viewer',
  input: inComposition.extend(paging),
  output: pageOf(acceptedEditSchema),
  async handler(call, input) {
    const current = await currentOf(call, await compositionOf(call, input));
    const paths = acceptedPathsOf(current.spec);
    const items = (await showAccepted(call, current, paths)).map((shown, index) => {
      const one = paths[index]!;
      return { ...shown, value: shownValueOf(one), expiresAt: one.expiresAt };
    });
    const positions = new Map(items.map((item, index) => [item, String(index).padStart(6, '0')]));
    return pageFrom(input, items, (item) => positions.get(item)!);
  },
});

interface Choice {
  path?: string[];
  child?: string;
}

/** A path may be given as the list shows it, with a mask in it. */
const isAtOrBelow = (wanted: string, one: AcceptedPath): boolean =>
  [one.path, shownAcceptedPath(one)].some((path) => covers(parsePath(wanted), parsePath(path)));

/** A choice that names nothing is refused, so that a misspelt one does not pass for a drop. */
function overridesWithout(spec: Spec, { path: wanted, child }: Choice): Override[] {
  const ofChild = acceptedPathsOf(spec).filter(
    ({ override }) => !child || namesChild(child, refOfTarget(override.target)),
  );
  if (child && !ofChild.length) throw new Problem('NotFound', `${child} has no accepted edit`);
  const unmatched = wanted?.find((path) => !ofChild.some((one) => isAtOrBelow(path, one)));
  if (unmatched) throw new Problem('NotFound', `no accepted edit is at or below ${unmatched}`);
  const chosen = ofChild.filter((one) => wanted?.some((path) => isAtOrBelow(path, one)) ?? true);
  return (spec.overrides ?? []).flatMap((override) => {
    const paths = new Set(chosen.filter((one) => one.override === override).map(({ path }) => path));
    return withoutPaths(override, (path) => paths.has(path));
  });
}

export const dropAccepted = operation({
  name: 'dropAccepted',
  summary: 'Drop accepted edits, in a new revision. Their children go back to the manifests',
  role: 'editor',
  writes: true,
  input: inComposition.extend({
    path: z.array(pathSchema).min(1).max(200).optional().describe('Only those at or below these'),
    child: childNameSchema.optional().describe('Only those of this child, as `Kind/name`'),
    ifMatch: ifMatchSchema,
  }),
  output: z.object({ generation: z.int(), accepted: z.array(acceptedFateSchema) }),
  async handler(call, input) {
    const { composition, fates } = await submit(call, { ...input, cause: 'drop' }, (current) => {
      if (!current) throw absent(call, 'composition');
      const { spec, isApplied } = current;
      const overrides = overridesWithout(spec, input);
      return acceptedPathsOf(spec).length ? amendedSpec(spec, overrides, isApplied) : spec;
    });
    return { generation: composition.generation, accepted: await showFates(call, composition, fates) };
  },
});
