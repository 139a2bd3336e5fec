// Drops the edits that were accepted for a while, once that is over. Each drop is a revision like any other.
import { amendedSpec, appliedGenerationOf, fatesOf, UNLIMITED, withoutExpired } from '@plumbline/model';
import * as store from '@plumbline/store';
import { logFailure } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';

/** No token has asked for it, and none can have this name. */
const EXPIRY = { actor: '(expiry)', actorId: null };

/** Where another revision comes between, nothing is written, and the next sweep finds what is still due. */
async function expire({ db, queues }: ComposerSettings, due: store.ExpiringComposition): Promise<void> {
  const { tenantId, workspace, name, now } = due;
  const composition = await store.findComposition(db, { tenantId, workspace, scope: UNLIMITED }, name);
  if (!composition) return;
  const { id, generation, status, childCount, owner } = composition;
  const { spec: before, scope } = await store.readRevision(db, id, generation);
  const overrides = withoutExpired(before.overrides, now.getTime());
  if (overrides.length === (before.overrides?.length ?? 0)) return;
  const spec = amendedSpec(before, overrides, appliedGenerationOf(status) === generation);
  const outcome = await store.writeRevision(db, {
    ...{ tenant: { id: tenantId, limits: {} }, workspace, name, spec, childCount, scope, ...EXPIRY },
    basis: { id, generation, spec: before },
    owner: owner ?? undefined,
    cause: 'expiry',
    fates: fatesOf(before, spec, spec),
    entry: { message: 'an accepted edit has expired' },
  });
  if (outcome.result === 'written') queues.enqueue(outcome.workspaceId, id);
}

/** A loop of its own, since a large spec takes a while to store, and the leases must not wait for that. */
export function expiryLoop(settings: ComposerSettings, replicaId: () => string): Loop {
  const failed = (error: unknown, subject = {}): void =>
    logFailure(settings.log, subject, 'an accepted edit that has expired was not dropped', error);
  const work = async (): Promise<WorkResult> => {
    for (const due of await store.withExpiredAcceptances(settings.db, replicaId()))
      await expire(settings, due).catch((error) => failed(error, { workspace: due.workspace, composition: due.name }));
    return 'done';
  };
  return new Loop({ work, retry: RETRY.atNextWake, logFailure: (error) => failed(error) });
}
