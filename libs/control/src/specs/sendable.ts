// A spec can grow by what it keeps from the one before. It must stay one that a PUT would take.
import { Problem, toJsonLines, type Spec } from '@plumbline/model';
import { tooLarge } from '../bodies/raw-body';
import type { Call } from '../operation';

/** What a list of manifests adds to the JSON of its items. */
const LIST_BYTES = '"manifests":[]'.length;

async function refusalOf(call: Call, { manifests = [], ...rest }: Spec): Promise<Problem | undefined> {
  const lines = await toJsonLines([rest, ...manifests]);
  const size = lines.reduce((sum, line) => sum + line.length, LIST_BYTES);
  const { maxBodyBytes } = call.parser.limits;
  if (size > maxBodyBytes) return tooLarge(maxBodyBytes);
  const bytes = lines[0]!;
  try {
    await call.parser.spec(
      { size: bytes.length, read: () => Promise.resolve({ format: 'json', bytes }) },
      call.tenant.id,
    );
    return undefined;
  } catch (error) {
    if (error instanceof Problem && error.code === 'TooLarge') return error;
    throw error;
  }
}

export async function checkSendable(call: Call, spec: Spec, before: Spec | undefined): Promise<void> {
  if (!before || !(spec.overrides ?? spec.values)) return;
  const refusal = await refusalOf(call, spec);
  if (!refusal) return;
  // A spec that is over a limit already can still be deployed, as long as it gains no overrides or values.
  const carried = ({ overrides, values }: Spec): number => JSON.stringify([overrides, values]).length;
  if (carried(spec) <= carried(before) && (await refusalOf(call, before))) return;
  const advice = 'Move large values from its overrides into the manifests';
  throw new Problem('TooLarge', `the spec would become one that a PUT refuses: ${refusal.message}. ${advice}`);
}
