// A composition's conditions, from the state of its children.
import { joinParts, summaryOf } from '@plumbline/drift';
import { counted, HELD_UNTIL, maskUrls, no, shortNameOf, storableText, yes } from '@plumbline/model';
import type { Condition, ConditionDraft, ConditionState, ConditionType, Failure } from '@plumbline/model';
import { rolloutNote, type RenderFault } from '@plumbline/planner';
import { isOutOfOrder } from '../child/state';
import { specPhrase } from '../inventory/announcements';
import type { Child } from '../inventory/child';
import type { PassContext } from '../pass/context';
import { failedChildren } from '../pass/failed-children';
import { gateOf } from '../pass/select';
import { unconfirmedDeletes } from './unconfirmed';
import { waitOf, type Outstanding } from './waits';

const notChecked = (message: string): ConditionState => ({ status: 'Unknown', reason: 'NotChecked', message });

const about = ({ state }: Child, text: string | undefined): string => `${shortNameOf(state.stored.ref)}: ${text}`;
const faultText = ({ ref, failure }: RenderFault): string => `${shortNameOf(ref)}: ${failure.message}`;
const unreadyText = (child: Child): string => about(child, child.state.stored.status.unready?.message);

/** A refusal by the workspace is the hook's failure, even where it is tried again by itself. In a deletion, so is all that stalls. */
function asHookFailure({ header }: PassContext, failure: Failure): Failure {
  if (!failure.stalls) return failure;
  const wayOut = `; \`plumbline delete ${header.name} --orphan\` gives up, and leaves the children`;
  if (header.deletion === 'delete') return { ...failure, reason: 'HookFailed', message: failure.message + wayOut };
  return failure.reason === 'Invalid' || failure.reason === 'Forbidden'
    ? { ...failure, reason: 'HookFailed' }
    : failure;
}

function failuresOf(pass: PassContext, { hooks }: Outstanding): Failure[] {
  const ofChild = (child: Child): Failure => {
    const failure = child.state.stored.status.failure!;
    const isHook = child.state.wanted.type === 'apply' && isOutOfOrder(child.state);
    const named = { ...failure, message: about(child, failure.message) };
    return isHook ? asHookFailure(pass, named) : named;
  };
  const faults = pass.revision.lastRender.faults.filter((fault) => !pass.waves.mayBeCured(fault));
  return [
    ...hooks.failures.map((failure) => asHookFailure(pass, failure)),
    ...unconfirmedDeletes(pass),
    ...faults.map((fault) => ({ ...fault.failure, message: faultText(fault) })),
    ...[...pass.inventory.sets.failing].map(ofChild),
  ];
}

function outageOf({ home, inventory }: PassContext): string | undefined {
  const down = [home.targets.home, ...inventory.targets].find((target) => target.outage);
  return down && `workspace ${down.name} is unreachable: ${down.outage?.message.slice(0, 500)}`;
}

/** The children whose apply or prune waits for the end of a hold. */
function heldChildren(pass: PassContext): string[] {
  const ask = gateOf(pass);
  return [...pass.inventory.sets.timed].flatMap((child) => {
    const { until = 0 } = child.state.stored.status.hold ?? {};
    const isDue = child.state.wanted.type === 'apply' || child.state.wanted.type === 'remove';
    const isHeld = isDue && until > Date.now() && ask(child).wait?.for === 'timer';
    return isHeld ? about(child, `${HELD_UNTIL} ${new Date(until).toISOString()}`) : [];
  });
}

/** The children whose prune waits for a rollout. That is for `Ready` to wait for, so they do not hold `Applied` back. */
function childrenInUse({ inventory }: PassContext): string[] {
  const usersOf = inventory.users();
  return [...inventory.sets.awaitingRollout].flatMap((child) => {
    const users = usersOf(child.state.stored);
    return users.length ? about(child, rolloutNote(users)) : [];
  });
}

function applied(pass: PassContext, outstanding: Outstanding, failures: Failure[]): ConditionState {
  const { header, revision, inventory } = pass;
  const { toApply, toRemove } = inventory.sets;
  const worst = failures.find(({ stalls }) => stalls) ?? failures[0];
  const causes = joinParts(failures.map(({ message }) => message));
  const outage = outageOf(pass);
  if (header.deletion) {
    if (worst?.reason === 'HookFailed') return no('HookFailed', causes);
    const wait = outstanding.hooks.next?.hasBegun ? waitOf(pass, outstanding) : undefined;
    return no(
      'Deleting',
      outage ?? (causes || (wait ?? `${counted(toRemove.size, 'child is', 'children are')} still to go`)),
    );
  }
  if (revision.onlyObserves) return no('Observing', causes || 'observe mode writes nothing');
  const inUse = childrenInUse(pass);
  const isAllWritten = revision.isWhole && !toApply.size && toRemove.size === inUse.length;
  if (isAllWritten && !worst && !outstanding.hooks.isOutstanding) {
    const unstored = [...inventory.sets.partlyStored].map((child) => about(child, child.state.stored.status.unstored));
    return yes('Applied', ['every child is applied', joinParts(unstored), joinParts(inUse)].filter(Boolean).join('; '));
  }
  if (outage && !worst?.stalls) return no('Unreachable', outage);
  if (worst) return no(worst.reason, causes);
  if (header.paused || header.pausedWorkspaces.length)
    return no('Progressing', 'nothing is written until the pause ends');
  if (!revision.isRendered) return no('Progressing', 'the spec is still to be rendered');
  const wait = waitOf(pass, outstanding);
  if (wait) return no('Waiting', wait);
  const waiting = revision.lastRender.evaluation?.waiting.map(({ id, message }) => `${id}: ${message}`) ?? [];
  if (waiting.length && !toApply.size) return no('Progressing', joinParts(waiting));
  if (isAllWritten) return no('Progressing', 'its hooks are still to be finished');
  const held = heldChildren(pass);
  const count = `${counted(toApply.size, 'child is', 'children are')} still to be applied, and ${toRemove.size} to be pruned`;
  return no('Progressing', held.length ? `${count}; ${joinParts(held)}` : count);
}

/**
 * Only the end of a pass makes `Applied` true, since memory is ahead of Postgres until then. Otherwise the replica dies
 * before a write's outcome is stored, and the next takes the revision for applied and never renders it.
 */
function appliedMeanwhile(now: ConditionState, wasApplied: boolean, slowness: string): ConditionState {
  if (now.status === 'True') return wasApplied ? now : no('Progressing', slowness);
  const isWaiting = ['Progressing', 'Waiting', 'Deleting'].includes(now.reason);
  return isWaiting ? { ...now, message: `${now.message}; ${slowness}` } : now;
}

function ready({ inventory, revision }: PassContext, whetherApplied: ConditionState): ConditionState {
  if (whetherApplied.status !== 'True') return whetherApplied;
  const parts = [
    ...[...inventory.sets.unready].map(unreadyText),
    ...(revision.lastRender.evaluation?.unready.map(({ id, message }) => `${id}: ${message}`) ?? []),
  ];
  return parts.length ? no('ChildNotReady', joinParts(parts)) : yes('Ready', 'every child is ready');
}

function stalled(pass: PassContext, failures: Failure[]): ConditionState {
  const permanent = failures.filter(({ stalls }) => stalls);
  if (permanent[0]) return yes(permanent[0].reason, joinParts(permanent.map(({ message }) => message)));
  const failed = failedChildren(pass);
  if (failed.length) return yes('ChildFailed', joinParts(failed.map(unreadyText)));
  return no('NotStalled', 'no permanent error holds this generation back');
}

/** Why edits would go unseen now, if so. */
export function blindnessOf(pass: PassContext): string | undefined {
  const { inventory, revision } = pass;
  const parts = [...inventory.sets.blind].map((child) => {
    const { stored, retries } = child.state;
    const error = child.watch.informer?.error;
    if (!error) return about(child, retries.read?.message);
    return `the watch of ${stored.ref.kind} is down: ${error.message.slice(0, 300)}`;
  });
  if (revision.onlyObserves) parts.push(...revision.lastRender.faults.map(faultText));
  return outageOf(pass) ?? (parts.length ? joinParts([...new Set(parts)]) : undefined);
}

/** The states of an open record, the worst first. */
const STANDING_DRIFT = [
  { state: 'blocked', reason: 'RevertBlocked', verb: 'cannot be reverted to' },
  { state: 'contested', reason: 'ChildEditContested', verb: 'is reverted more and more slowly to' },
  { state: 'open', reason: 'ChildEditDetected', verb: 'differs from' },
] as const;

function standingDrift({ inventory, header }: PassContext): ConditionState | undefined {
  for (const { state, reason, verb } of STANDING_DRIFT) {
    const parts = [...inventory.sets.drifted].flatMap((child) => {
      const record = child.state.stored.record!;
      if (record.state !== state) return [];
      const cause = record.message ? ` (${record.message})` : '';
      return about(child, `${summaryOf(record.changes)} ${verb} ${specPhrase(header)}${cause}`);
    });
    if (parts.length) return yes(reason, joinParts(parts));
  }
  return undefined;
}

function componentDrift(pass: PassContext, before: Condition | undefined, isInPass: boolean): ConditionState {
  const { inventory, header, revision } = pass;
  const { unchecked, drifted, dirty, reverted } = inventory.sets;
  const blindness = blindnessOf(pass);
  if (blindness) return notChecked(blindness);
  // Unknown lasts until every child is compared. But a watch that is only starting, as after a restart, does not bring it back.
  const isStillComparing = isInPass || !revision.isRendered || unchecked.size > 0 || (!drifted.size && dirty.size > 0);
  if (isStillComparing && (before?.status ?? 'Unknown') === 'Unknown')
    return before ?? notChecked('its children have not been compared yet');

  const standing = standingDrift(pass);
  if (standing) return standing;
  if (!reverted.size) return no('NoDrift', 'every composed child matches its desired spec');
  const parts = [...reverted].map((child) =>
    about(child, `${child.state.stored.status.lastRevert?.summary} is reverted to ${specPhrase(header)}`),
  );
  return yes('ChildEditReverted', joinParts(parts));
}

/** With `slowness`, the pass has not ended, and waits for that. */
export function conditionsOf(
  pass: PassContext,
  outstanding: Outstanding,
  previous: readonly Condition[],
  slowness?: string,
): ConditionDraft[] {
  const { generation } = pass.header;
  const before = (type: ConditionType): Condition | undefined => previous.find((one) => one.type === type);
  const draftOf = (type: ConditionType, { status, reason, message }: ConditionState): ConditionDraft => ({
    type,
    status,
    reason,
    message: storableText(maskUrls(message), 2048),
    observedGeneration: generation,
  });
  // Until a restarted composer has rendered, what was known of this generation stands.
  const onceRendered = (type: ConditionType, state: ConditionState): ConditionDraft => {
    const earlier = before(type);
    const stands = !pass.revision.isRendered && earlier?.observedGeneration === generation && !outageOf(pass);
    return draftOf(type, stands ? earlier : state);
  };

  const failures = failuresOf(pass, outstanding);
  const inMemory = applied(pass, outstanding, failures);
  const wasApplied = before('Applied')?.status === 'True' && before('Applied')?.observedGeneration === generation;
  const whetherApplied = slowness ? appliedMeanwhile(inMemory, wasApplied, slowness) : inMemory;
  return [
    onceRendered('Applied', whetherApplied),
    onceRendered('Ready', ready(pass, whetherApplied)),
    onceRendered('Stalled', stalled(pass, failures)),
    draftOf('ComponentDrift', componentDrift(pass, before('ComponentDrift'), slowness !== undefined)),
  ];
}
