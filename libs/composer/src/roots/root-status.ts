// What a root's status says of its composition.
import {
  CONFIRM_PRUNE_ANNOTATION,
  PRUNE_UNCONFIRMED,
  fieldOf,
  isObject,
  jsonEqual,
  settleConditions,
  storableText,
  withField,
  withoutOtherConsumers,
  type ConditionState,
} from '@plumbline/model';
import type {
  CompositionStatus,
  Condition,
  ConditionDraft,
  ConditionType,
  JsonObject,
  KubeObject,
} from '@plumbline/model';

export interface Report {
  /** The status of the root's composition, if it has one. */
  status?: CompositionStatus;
  /** Why the root's newest spec is not that of its composition. */
  obstacle?: ConditionState;
  /** The consumer that reads it, for a root of an export. */
  cluster?: string;
}

const NOT_CHECKED: ConditionState = { status: 'Unknown', reason: 'NotChecked', message: 'it has no children yet' };

function conditionsOn(root: KubeObject): Condition[] {
  const conditions = fieldOf(root.status, 'conditions');
  return Array.isArray(conditions) ? (conditions.filter(isObject) as unknown as Condition[]) : [];
}

/** The values of `status.state` are those of kro. */
function stateOf(root: KubeObject, ready: ConditionState, isStalled: boolean): string {
  if (root.metadata.deletionTimestamp) return 'DELETING';
  if (ready.status === 'True') return 'ACTIVE';
  return isStalled ? 'ERROR' : 'IN_PROGRESS';
}

/** Adds how to confirm a prune on the root itself, since whoever edits a root may have no token for the API. */
function messageFor({ metadata }: KubeObject, { reason, message }: ConditionState): string {
  if (reason !== PRUNE_UNCONFIRMED) return message;
  return `${message}, or with the annotation ${CONFIRM_PRUNE_ANNOTATION}=${metadata.generation}, which counts once each time it is set`;
}

/** The status lists only our own conditions, because an apply leaves those of others alone. */
export function rootStatusOf(root: KubeObject, { status, obstacle, cluster }: Report, now: Date): JsonObject {
  const conditionOf = (type: ConditionType): ConditionState | undefined =>
    status?.conditions.find((one) => one.type === type);
  const ready = obstacle ?? conditionOf('Ready') ?? { ...NOT_CHECKED, status: 'False', reason: 'Progressing' };
  const isStalled = obstacle ? obstacle.reason !== 'Progressing' : conditionOf('Stalled')?.status === 'True';
  const readable = (text: string): string => (cluster ? withoutOtherConsumers(cluster, text) : text);
  const draft = (type: ConditionType, state: ConditionState): ConditionDraft => ({
    type,
    status: state.status,
    reason: state.reason,
    message: storableText(readable(messageFor(root, state)), 2048),
    observedGeneration: root.metadata.generation,
  });
  const drafts = [draft('Ready', ready), draft('ComponentDrift', conditionOf('ComponentDrift') ?? NOT_CHECKED)];
  const conditions = settleConditions(conditionsOn(root), drafts, now).map((condition) => ({
    ...condition,
    // Kubernetes keeps whole seconds, so a client that writes the status back would otherwise change ours.
    lastTransitionTime: String(condition.lastTransitionTime).replace(/\.\d+Z$/, 'Z'),
  }));
  return { ...status?.outputs, state: stateOf(root, ready, isStalled), conditions };
}

export function showsStatus(root: KubeObject, { conditions, ...rest }: JsonObject): boolean {
  const shown = conditionsOn(root);
  return (
    jsonEqual(withField(isObject(root.status) ? root.status : {}, 'conditions', undefined), rest) &&
    (conditions as JsonObject[]).every((ours) => shown.some((one) => jsonEqual(one, ours)))
  );
}
