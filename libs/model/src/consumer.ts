// The consumers of an export, and the namespaces that keep them apart in a target.
import { hash } from 'node:crypto';
import type { KubeObject, ObjectRef } from './kube-object';
import type { ExportRef, RootConsumer, RootOwner } from './spec-owner';

/** On a Secret or a ConfigMap of a blueprint: with `"true"`, it goes beside the root. */
export const TO_CONSUMER_ANNOTATION = 'plumbline.dev/to-consumer';
/** On a child in a consumer. The export's claims reach only objects that bear it. */
export const EXPORT_LABEL = 'plumbline.dev/export';
/** On a namespace that was made for a consumer: the logical clusters of the provider and of that consumer. */
export const PROVIDER_LABEL = 'plumbline.dev/provider';
export const CONSUMER_LABEL = 'plumbline.dev/consumer';

/** The kinds that can go to a consumer, each with its resource. */
export const CLAIMABLE = { ConfigMap: 'configmaps', Secret: 'secrets' } as const;
export type ClaimableKind = keyof typeof CLAIMABLE;

/** Of the 63 that a name may have, this leaves some for a blueprint that names further namespaces after it. */
const MAX_NAMESPACE_LENGTH = 48;
const SUFFIX_LENGTH = 8;
const PLAIN_CLUSTER = /^[a-z0-9]{1,16}$/;
const TARGET_NAMESPACE = `consumer-[a-z0-9]{1,16}-(?:[a-z0-9-]*-)?[0-9a-f]{${SUFFIX_LENGTH}}`;
const STARTS_AS_TARGET_NAMESPACE = new RegExp(`^${TARGET_NAMESPACE}(?:-|$)`);
/** With the rest of its word, and the name of an object in it. A message that was cut may end before the suffix. */
const NAMED_TARGET_NAMESPACE = new RegExp(
  `(?:${TARGET_NAMESPACE}|consumer-[a-z0-9]{16})[a-z0-9-]*(?:[/.:][a-z0-9.-]*[a-z0-9])?`,
  'g',
);

const hexOf = (parts: string[], length: number): string => hash('sha256', parts.join('/')).slice(0, length);

/** What all namespaces of one consumer begin with. The middle part has no hyphen, so it begins no other consumer's. */
function prefixOf(cluster: string): string {
  return `consumer-${PLAIN_CLUSTER.test(cluster) ? cluster : hexOf([cluster], 16)}-`;
}

/** A cluster-scoped root has no namespace. Children live under this name, so the rule never changes. */
export function targetNamespaceOf(provider: string, cluster: string, namespace = ''): string {
  const readable = `${prefixOf(cluster)}${namespace}`.slice(0, MAX_NAMESPACE_LENGTH - SUFFIX_LENGTH - 1);
  return `${readable.replace(/-+$/, '')}-${hexOf([provider, cluster, namespace], SUFFIX_LENGTH)}`;
}

/** The root's namespace in a target, or one that a blueprint has named after it. */
export function isOwnNamespace({ targetNamespace }: RootConsumer, namespace: string): boolean {
  return namespace === targetNamespace || namespace.startsWith(`${targetNamespace}-`);
}

export function isOthersNamespace(consumer: RootConsumer, namespace: string): boolean {
  return STARTS_AS_TARGET_NAMESPACE.test(namespace) && !isOwnNamespace(consumer, namespace);
}

/** A target's refusal may name the object that is in the way, which can be another consumer's. */
export function withoutOtherConsumers(cluster: string, text: string): string {
  const own = prefixOf(cluster);
  return text.replace(NAMED_TARGET_NAMESPACE, (named) => (named.startsWith(own) ? named : '(another consumer)'));
}

/** Each export has a value of its own, or one provider's claim would reach the Secrets of another. */
export const exportLabelOf = ({ provider, name }: ExportRef): string => hexOf([provider, name], 32);

export function isForConsumer({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[TO_CONSUMER_ANNOTATION] === 'true';
}

export function isClaimable<T extends { apiVersion: string; kind: string }>(
  type: T,
): type is T & { kind: ClaimableKind } {
  return type.apiVersion === 'v1' && Object.hasOwn(CLAIMABLE, type.kind);
}

/**
 * A consumer is no registered workspace, so a child in it is stored under the provider. Its namespace tells it from a child
 * in the provider itself, which can only be in the root's own.
 */
export function isInConsumer(
  { consumer, namespace: rootNamespace }: RootOwner,
  { namespace }: Pick<ObjectRef, 'namespace'>,
): boolean {
  if (!consumer || namespace === undefined) return false;
  return namespace === rootNamespace || !isOwnNamespace(consumer, namespace);
}
