// Says why a built-in rule finds an object not ready, in the words of its status and with none of its free text.
import { isObject, type JsonObject, type KubeObject } from '@plumbline/model';
import type { Shown } from './rule';
import { conditionsIn, isStale, STALE, textOf, UNSEEN } from './status';

const PHASE = /^[A-Za-z][A-Za-z -]{0,99}$/;

function firstOf(types: readonly string[], conditions: JsonObject[]): JsonObject | undefined {
  return types.map((type) => conditions.find((one) => one.type === type)).find(Boolean);
}

export function explain(object: KubeObject, { phase, good = [], bad = [], within, otherwise }: Shown): string {
  const status = isObject(object.status) ? object.status : {};
  const items = within && status[within];
  const all = [status, ...(Array.isArray(items) ? items : [])].flatMap(conditionsIn);
  const fresh = all.filter((one) => !isStale(one, object));
  const condition =
    firstOf(
      bad,
      fresh.filter((one) => one.status === 'True'),
    ) ??
    firstOf(
      good,
      fresh.filter((one) => one.status !== 'True'),
    );
  if (
    !condition &&
    firstOf(
      good,
      all.filter((one) => isStale(one, object)),
    )
  )
    return STALE.message;

  const value = phase && status[phase];
  const parts = [
    typeof value === 'string' && PHASE.test(value) && `its ${phase} is ${value}`,
    condition && textOf(condition),
  ];
  if (parts.some(Boolean)) return parts.filter(Boolean).join(', and ');
  if (Object.keys(status).length === 0 || status.observedGeneration === -1) return UNSEEN.message;
  return otherwise ?? 'its controller has not reported it ready yet';
}
