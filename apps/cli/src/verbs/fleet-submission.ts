// A fleet as the recipient of `fleet apply` and `fleet plan`.
import { isObject, selectorSchema, selects, type FleetSpec, type JsonObject, type Selector } from '@plumbline/model';
import { isPassing } from '../api/failures';
import type { Fleet, Workspace } from '../api/replies';
import type { Capabilities } from '../charts/helm';
import { EXIT, Failure, refusal } from '../failure';
import { conditionOf } from '../output/cells';
import { warn } from '../output/terminal';
import type { Session } from '../session';
import {
  submit,
  UNSET,
  type Recipient,
  type SubmissionCall,
  type SubmissionOptions,
  type Submitted,
} from './submission';

const compositionIn = ({ composition }: JsonObject): JsonObject => (isObject(composition) ? composition : {});

/** One render serves every member, so it is for the oldest version among them, and for the APIs that all of them have. */
async function commonCapabilities(session: Session, selector: Selector): Promise<Capabilities> {
  const workspaces = await session.api.list<Workspace>(`${session.tenant()}/workspaces`);
  const members = workspaces.filter(({ labels }) => selects(selector, labels));
  const ask = async (member: Workspace): Promise<Capabilities[]> => {
    try {
      if (conditionOf(member, 'Reachable')?.status !== 'False')
        return [await session.api.send<Capabilities>('GET', `${session.workspace(member.name)}/capabilities`)];
    } catch (error) {
      if (!isPassing(error)) throw error;
    }
    warn(`${member.name} cannot be read, so the chart is rendered without regard to its version and APIs.`);
    return [];
  };
  const { default: pLimit } = await import('p-limit');
  const all = (await pLimit(4).map(members, ask)).flat();
  const [oldest] = all.sort((a, b) => a.kubeVersion.localeCompare(b.kubeVersion, 'en', { numeric: true }));
  if (!oldest)
    throw new Failure(
      members.length ? EXIT.unavailable : EXIT.refused,
      'The fleet has no member to render the chart for.',
    );
  const served = all.map(({ apiVersions }) => new Set(apiVersions));
  return { ...oldest, apiVersions: oldest.apiVersions.filter((api) => served.every((apis) => apis.has(api))) };
}

async function chartTargetOf(
  session: Session,
  name: string,
  options: SubmissionOptions,
  file: JsonObject | undefined,
): ReturnType<Recipient['chartTarget']> {
  const stored = await session.api.find<Fleet & { etag: string; spec?: FleetSpec }>(session.fleet(name));
  const selector = selectorSchema.safeParse(file?.selector ?? stored?.spec?.selector).data;
  if (!selector && stored && !stored.spec)
    throw new Failure(EXIT.unavailable, "A fleet's spec is for a caller that reaches all workspaces and namespaces.");
  if (!selector) throw refusal(`Fleet ${name} has no valid selector.`, 'Give one in the file of --spec.');
  const namespace = String(
    options.namespace ?? compositionIn(file ?? {}).namespace ?? stored?.spec?.composition.namespace ?? 'default',
  );
  const release = { ...(await commonCapabilities(session, selector)), name, namespace };
  // A workspace may join at any time, so the chart is always rendered as for an install.
  return { release, setOnce: stored?.spec?.composition.setOnce ?? [], wasApplied: false, etag: stored?.etag };
}

export function submitFleet<T>(
  session: Session,
  name: string,
  call: SubmissionCall,
  options: SubmissionOptions,
): Promise<Submitted<T>> {
  return submit(session, call, options, {
    compositionIn,
    chartTarget: (file) => chartTargetOf(session, name, options, file),
    requestOf: (fields, file) => ({
      body: file
        ? { perWorkspace: [], rollout: {}, ...file, composition: { ...UNSET, ...compositionIn(file), ...fields } }
        : { composition: fields },
      query: { partial: true },
    }),
  });
}
