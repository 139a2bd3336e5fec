// The accepted edits of a spec, path by path, and what a revision does to them.
import { z } from 'zod';
import type { ObjectMatcher, Override, Spec } from './composition';
import { digestOf } from './digest';
import { parsePath, printPath } from './field-path';
import { firstFew } from './first-few';
import { childRefSchema, groupKindOf, shortNameOf, type ObjectRef } from './kube-object';
import { maskPath, readNeighbours } from './passwords/in-values';

export interface AcceptedPath {
  override: Override;
  path: string;
  reason: string;
  expiresAt?: string;
}

const fateSchema = z
  .enum(['stays', 'lapses', 'dropped'])
  .describe('It `lapses` where the manifests now change its path, and is `dropped` where the spec leaves it out');
export type Fate = z.infer<typeof fateSchema>;

export const acceptedFateSchema = z
  .object({
    child: childRefSchema,
    path: z.string(),
    reason: z.string(),
    fate: fateSchema,
    returns: z.boolean().optional().describe('The current revision lacks it, and this spec brings it'),
    uncompared: z.boolean().optional().describe("A viewer's plan cannot tell whether a secret value changes it"),
  })
  .meta({ id: 'AcceptedFate' });
export type AcceptedFate = z.infer<typeof acceptedFateSchema>;

export interface PathFate extends AcceptedPath {
  fate: Fate;
  returns?: boolean;
}

type WithOverrides = Pick<Spec, 'overrides'> | undefined;

export function acceptedPathsOf(spec: WithOverrides): AcceptedPath[] {
  return (spec?.overrides ?? []).flatMap((override) => {
    const { reason = '', paths = [], expiresAt } = override.accepted ?? {};
    return paths.map((path) => ({ override, path, reason, expiresAt }));
  });
}

/** `accept` names its child in full. A target that was written by hand may not. */
export function refOfTarget({ apiVersion = '', kind = '*', namespace, name = '*' }: ObjectMatcher): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** It has no version, since an accepted edit follows its child to another. */
export function identityOfTarget(target: ObjectMatcher): string {
  return JSON.stringify([groupKindOf(refOfTarget(target)), target.namespace, target.name, target.id]);
}

const keyOf = ({ override, path }: AcceptedPath): string => identityOfTarget(override.target) + path;

/** A path spells out the keys of list items, which may be passwords. */
export function shownAcceptedPath({ override, path }: AcceptedPath): string {
  return maskPath(printPath(readNeighbours(parsePath(path), [override.patch]).masked));
}

/** By the digest of each of a member's accepted paths, the generation of its fleet on top of which that was accepted. */
export type AcceptedOn = Record<string, number>;

/** `generation` is given where the revision accepts an edit, whose override comes last. */
export function acceptedOnAfter(spec: Spec, earlier: AcceptedOn, generation: number | undefined): AcceptedOn {
  const entries = acceptedPathsOf(spec).map((one) => {
    const digest = digestOf([identityOfTarget(one.override.target), shownAcceptedPath(one)]);
    const isNew = generation !== undefined && one.override === spec.overrides?.at(-1);
    return [digest, isNew ? generation : (earlier[digest] ?? 0)];
  });
  return Object.fromEntries(entries);
}

/** `sent` is the next spec as its author gave it, and `next` the same once its lapsed paths are taken out. */
export function fatesOf(before: WithOverrides, sent: WithOverrides, next: WithOverrides): PathFate[] {
  const testFor = (spec: WithOverrides): ((one: AcceptedPath) => boolean) => {
    const keys = new Set(acceptedPathsOf(spec).map(keyOf));
    return (one) => keys.has(keyOf(one));
  };
  const [wasThere, isSent, stays] = [testFor(before), testFor(sent), testFor(next)];
  const ended = acceptedPathsOf(before).filter((one) => !stays(one));
  return [
    ...ended.map((one): PathFate => ({ ...one, fate: isSent(one) ? 'lapses' : 'dropped' })),
    ...acceptedPathsOf(next).map((one): PathFate => ({
      ...one,
      fate: 'stays',
      returns: (isSent(one) && !wasThere(one)) || undefined,
    })),
  ];
}

/** `Deployment/web .spec.replicas`, for a message. */
export function describeAccepted(paths: AcceptedPath[]): string {
  return firstFew(paths, 10, (one) => `${shortNameOf(refOfTarget(one.override.target))} ${shownAcceptedPath(one)}`);
}

/** In epoch milliseconds, and Infinity for an override that has no end. */
const expiryOf = ({ accepted }: Override): number => (accepted?.expiresAt ? Date.parse(accepted.expiresAt) : Infinity);

export function firstExpiryOf({ overrides = [] }: Spec): Date | null {
  const first = Math.min(...overrides.map(expiryOf));
  return first === Infinity ? null : new Date(first);
}

export function withoutExpired(overrides: Override[] | undefined, now: number): Override[] {
  return (overrides ?? []).filter((override) => expiryOf(override) > now);
}

/** The spec with other accepted edits. `adopt` and `rotate` last one revision, but one that is not applied yet still needs them. */
export function amendedSpec({ source, ...spec }: Spec, overrides: Override[], isApplied: boolean): Spec {
  const amended = { ...spec, overrides: overrides.length ? overrides : undefined };
  return isApplied ? { ...amended, adopt: false, rotate: undefined } : amended;
}

/** `overrides` and, after them, the edits that `before` has accepted. */
export function withAcceptedOf(before: WithOverrides, overrides: Override[] = []): Override[] {
  return [
    ...overrides.filter(({ accepted }) => !accepted),
    ...(before?.overrides ?? []).filter(({ accepted }) => accepted),
  ];
}
