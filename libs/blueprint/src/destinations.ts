// What the templates themselves say of where children go. No value can change that.
import { invalid, isClaimable, TARGET_ANNOTATION, TO_CONSUMER_ANNOTATION, type ClaimableKind } from '@plumbline/model';
import type { Blueprint, Resource } from './blueprint';
import type { Piece } from './graph/template';

function pieceAt({ template }: Resource, ...names: string[]): Piece | undefined {
  return names.reduce<Piece | undefined>(
    (piece, name) => (piece?.type === 'map' ? piece.entries.find(([key]) => key === name)?.[1] : undefined),
    template.root,
  );
}

const annotationOf = (resource: Resource, key: string): Piece | undefined =>
  pieceAt(resource, 'metadata', 'annotations', key);

export function hasFixedNamespace(resource: Resource): boolean {
  return pieceAt(resource, 'metadata', 'namespace')?.type === 'constant';
}

/** The template names the annotation, with `"true"` or with an expression. */
export function mayGoToConsumer(resource: Resource): boolean {
  const piece = resource.external ? undefined : annotationOf(resource, TO_CONSUMER_ANNOTATION);
  return piece?.type === 'slot' || (piece?.type === 'constant' && piece.value === 'true');
}

/** The kinds that an export of the blueprint must claim. Throws an Invalid Problem where it cannot be exported. */
export function claimedKindsOf({ resources }: Blueprint): ClaimableKind[] {
  const kinds = resources.filter(mayGoToConsumer).map((resource) => {
    const about = `the resource "${resource.id}" has ${TO_CONSUMER_ANNOTATION}`;
    if (!isClaimable(resource)) throw invalid('.export', `${about}, which is only for a Secret or a ConfigMap`);
    if (annotationOf(resource, TARGET_ANNOTATION)) throw invalid('.export', `${about} and also ${TARGET_ANNOTATION}`);
    return resource.kind;
  });
  return [...new Set(kinds)].sort();
}
