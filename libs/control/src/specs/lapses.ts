// What a new spec keeps of the one before. Manifests that are new only in values that are set once change nothing: the
// current ones stay, so no edit lapses, no revision is made and no hook runs.
import { lastingOverrides } from '@plumbline/planner';
import { isViewer } from '../access/caller';
import type { Call } from '../operation';
import type { Current } from './current';
import type { Draft } from './drafting';
import { changesOnlyKeptValues } from './first-values';
import { settleSpec } from './settling';
import { asViewed } from './viewing';

export async function withLapses(call: Call, sent: Draft, current: Current): Promise<Draft> {
  // A viewer's current manifests are masked.
  const keepsManifests = !isViewer(call) && (await changesOnlyKeptValues(sent, current));
  const draft = keepsManifests ? { ...sent, manifests: current.spec.manifests } : sent;
  if (!draft.overrides?.some(({ accepted }) => accepted)) return draft;
  const next = {
    ...(await settleSpec(call, { ...draft, overrides: undefined }, current.spec)),
    overrides: draft.overrides,
  };
  // Beside a masked spec, every secret value would look changed.
  const compared = isViewer(call) ? { ...(await asViewed(call, next)), overrides: draft.overrides } : next;
  const overrides = await lastingOverrides(call.db, current, compared, (...specs) =>
    call.parser.withoutLapsed(...specs, call.tenant.id),
  );
  return { ...draft, overrides };
}
