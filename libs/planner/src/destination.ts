// The workspace and the namespace that an object of a spec goes to, and the bounds that keep an export's consumers apart.
import type { ExternalRef, Written } from '@plumbline/blueprint';
import { consumerOf, groupKindOf, invalid, isForConsumer, isOthersNamespace, isOwnNamespace } from '@plumbline/model';
import { TARGET_ANNOTATION, TO_CONSUMER_ANNOTATION } from '@plumbline/model';
import type { KubeObject, RootConsumer, Spec, SpecOwner } from '@plumbline/model';

const ONLY_OWN = 'a root of an export is kept to `${schema.metadata.namespace}`';

/** A child for the consumer goes by the name of the root's own workspace, which for an export is the provider. */
export function workspaceOf(object: KubeObject, home: string, { defaultTarget = home }: Spec): string {
  return object.metadata.annotations?.[TARGET_ANNOTATION] ?? (isForConsumer(object) ? home : defaultTarget);
}

/** For an object of a kind that has one. */
export function namespaceOf(object: KubeObject, spec: Spec, owner: SpecOwner | null | undefined): string {
  const { namespace = spec.namespace } = object.metadata;
  if (owner?.type !== 'root' || !owner.consumer || !isForConsumer(object)) return namespace;
  return owner.namespace ?? (isOwnNamespace(owner.consumer, namespace) ? 'default' : namespace);
}

/** A namespace that all consumers share must be the choice of the blueprint's author, and never that of a value. */
function isInBounds(consumer: RootConsumer, namespace: string, mayShare: boolean): boolean {
  return isOwnNamespace(consumer, namespace) || (mayShare && !isOthersNamespace(consumer, namespace));
}

/** Why an exported root may not have this child, if so. `overridden` is the same child after the overrides. */
export function whyOutOfBounds(
  consumer: RootConsumer,
  { object, overridden, isInProvider }: { object: KubeObject; overridden: KubeObject; isInProvider: boolean },
  written: Written | undefined,
): string | undefined {
  const { name, namespace, annotations } = object.metadata;
  if (isForConsumer(object) !== isForConsumer(overridden)) return `an override cannot change ${TO_CONSUMER_ANNOTATION}`;
  if (isForConsumer(object)) {
    if (!written?.mayGoToConsumer) return `only the blueprint's own text can set ${TO_CONSUMER_ANNOTATION}`;
    return annotations?.[TARGET_ANNOTATION] && 'it cannot go to the consumer and to a target workspace';
  }
  if (groupKindOf(object) === 'Namespace') {
    const isReserved = name === consumer.targetNamespace || isOthersNamespace(consumer, name);
    return isReserved ? 'the namespace of a consumer cannot be a child' : undefined;
  }
  const mayShare = written?.hasFixedNamespace === true && !isInProvider;
  if (namespace === undefined || isInBounds(consumer, namespace, mayShare)) return undefined;
  return `it names a namespace that is not its own; ${ONLY_OWN}`;
}

/** A selector that names no namespace would span those of all consumers. Throws an Invalid Problem where it is out of bounds. */
export function boundedReference(owner: SpecOwner | undefined, ref: ExternalRef, written: Written): ExternalRef {
  const consumer = consumerOf(owner);
  if (!consumer) return ref;
  const { namespace = consumer.targetNamespace } = ref;
  if (isInBounds(consumer, namespace, written.hasFixedNamespace)) return { ...ref, namespace };
  throw invalid('.', `the reference to ${ref.kind} names a namespace that is not its own; ${ONLY_OWN}`);
}

/** Namespaces are cluster-scoped, so no bound on a reference keeps out those of other consumers. */
export function isHiddenFrom(owner: SpecOwner | undefined, object: KubeObject): boolean {
  const consumer = consumerOf(owner);
  return (
    consumer !== undefined && groupKindOf(object) === 'Namespace' && isOthersNamespace(consumer, object.metadata.name)
  );
}
