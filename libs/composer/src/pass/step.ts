// One child on its way through a batch.
import type { KubeError } from '@plumbline/kube';
import { isCustomKind, type KubeObject } from '@plumbline/model';
import { failureOf, type Decision, type Subject } from '@plumbline/planner';
import type { FailureAfter } from '../child/draft-changes';
import type { Child } from '../inventory/child';
import type { Edit } from '../inventory/child-watch';
import type { PassContext } from './context';

/** One child's part in a batch. */
export interface Step {
  readonly child: Child;
  /** Its `intentUntil` when the batch took it. */
  readonly earlierIntentUntil: number | undefined;
  /** What the planner was asked. */
  readonly subject: Subject;
  /** What its watch had shown by then. */
  readonly edit?: Edit;
  /** The planner's answer, or the error that kept it from one. */
  readonly decision: Decision | KubeError;
}

const LOST_RIGHTS =
  "; if the workspace's credential has lost its rights, grant them again, give it another with `plumbline workspace rotate`, " +
  'or give up on the workspace with `plumbline workspace remove --forget`';

/** The failure's message has none of the secret values that the server may have quoted from these objects. */
export function failureAfterOf(
  { revision }: PassContext,
  { child, subject }: Step,
  error: KubeError,
  live?: KubeObject,
): FailureAfter {
  const { desired, baseline, task } = subject;
  const mayBeNewKind =
    revision.definesKindOf(child) || (error.reason === 'SchemaMismatch' && isCustomKind(subject.child.ref));
  const wayOut = task === 'remove' && error.reason === 'Forbidden' && !error.isDenial ? LOST_RIGHTS : '';
  return (earlier) => {
    const failure = failureOf(error, {
      objects: [desired?.object, baseline?.declared, live],
      secretPaths: [desired?.origin, baseline?.origin].flatMap((origin) => origin?.secretPaths ?? []),
      schemaMayLag: task === 'apply' && mayBeNewKind,
      earlier,
    });
    return { ...failure, message: failure.message + wayOut };
  };
}
