// Permission claims. A label marks each object that an export may see, and it follows the consumer's selector.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import type { Master } from '../backend';
import type { Binding, Export } from './records';

/** The kinds that the stand-in lets an export claim, by resource. */
export const CLAIMABLE: Record<string, string> = { configmaps: 'ConfigMap', secrets: 'Secret' };

export interface Claim {
  /** The label that marks what is claimed. */
  mark: string;
  /** None where the consumer has said `matchAll`. */
  matchLabels: Record<string, string>;
  allows(verb: string): boolean;
}

export const MARKED = 'claimed';

export function markOf(exportKey: string): string {
  return `claimed.internal.apis.kcp.io/${exportKey}`;
}

const claimOn = (resource: string, { spec }: any) =>
  spec?.permissionClaims?.find((claim: any) => !claim.group && claim.resource === resource);

/** Undefined unless the export asks for it and the consumer has accepted. */
export function acceptedClaim(resource: string, exported: Export, binding: Binding): Claim | undefined {
  const [asked, answer] = [claimOn(resource, exported.object), claimOn(resource, binding.object)];
  if (!asked || answer?.state !== 'Accepted') return undefined;
  const shared = asked.verbs.filter((verb: string) => answer.verbs.includes(verb));
  return {
    mark: markOf(exported.key),
    matchLabels: answer.selector?.matchLabels ?? {},
    allows: (verb) => shared.includes(verb) || shared.includes('*'),
  };
}

export function selects({ matchLabels }: Claim, { metadata }: any): boolean {
  return Object.entries(matchLabels).every(([key, value]) => metadata.labels?.[key] === value);
}

/** Brings the marks in a consumer up to date. Returns whether it had to write. */
export async function markClaimed(exported: Export, binding: Binding, master: Master): Promise<boolean> {
  const mark = markOf(exported.key);
  let hasWritten = false;
  for (const resource of Object.keys(CLAIMABLE)) {
    const claim = acceptedClaim(resource, exported, binding);
    // A workspace has none of what the API server keeps for itself.
    const { items } = await master.ok('GET', `/api/v1/${resource}?fieldSelector=metadata.namespace!=kube-system`);
    for (const object of items) {
      const { name, namespace, labels, resourceVersion } = object.metadata;
      const wanted = claim && selects(claim, object) ? MARKED : null;
      if ((labels?.[mark] ?? null) === wanted) continue;
      const patch = { metadata: { resourceVersion, labels: { [mark]: wanted } } };
      await master.request('PATCH', `/api/v1/namespaces/${namespace}/${resource}/${name}`, patch);
      hasWritten = true;
    }
  }
  return hasWritten;
}
