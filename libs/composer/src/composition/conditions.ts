// A composition's conditions, from the state of its children.
import { joinParts, summaryOf } from '@plumbline/drift';
import { maskUrls, no, shortNameOf, storableText, yes } from '@plumbline/model';
import type { Condition, ConditionDraft, Failure, ConditionState } from '@plumbline/model';
import type { Child } from './child';
import { openQuestions } from './questions';
import { specPhrase, type Pass } from '../pass/pass';

type Reading = Pick<Pass, 'home' | 'header' | 'children' | 'goal'>;

const notChecked = (message: string): ConditionState => ({ status: 'Unknown', reason: 'NotChecked', message });

const about = ({ stored }: Child, text: string | undefined): string => `${shortNameOf(stored.ref)}: ${text}`;

function failuresOf(reading: Reading): Failure[] {
  const { goal, children } = reading;
  return [
    ...openQuestions(reading),
    ...goal.faults.map(({ ref, failure }) => ({ ...failure, message: `${shortNameOf(ref)}: ${failure.message}` })),
    ...[...children.sets.failing].map((child) => ({
      ...child.stored.status.failure!,
      message: about(child, child.stored.status.failure?.message),
    })),
  ];
}

function outageOf({ home, children }: Reading): string | undefined {
  const down = [home.targets.home, ...children.targets].find((target) => target.outage);
  return down && `workspace ${down.name} is unreachable: ${down.outage?.message.slice(0, 500)}`;
}

function applied(reading: Reading, failures: Failure[]): ConditionState {
  const { header, goal, children } = reading;
  const { pending, leaving } = children.sets;
  const worst = failures.find(({ stalls }) => stalls) ?? failures[0];
  const causes = joinParts(failures.map(({ message }) => message));
  const outage = outageOf(reading);
  if (header.deletion) return no('Deleting', outage ?? (causes || `${leaving.size} children are still to go`));
  if (goal.spec.mode === 'observe') return no('Observing', causes || 'observe mode writes nothing');
  if (goal.isWhole && !pending.size && !leaving.size && !worst) return yes('Applied', 'every child is applied');
  if (outage && !worst?.stalls) return no('Unreachable', outage);
  if (worst) return no(worst.reason, causes);
  if (header.paused || header.pausedWorkspaces.length)
    return no('Progressing', 'nothing is written until the pause ends');
  if (!goal.isRendered) return no('Progressing', 'the spec is still to be rendered');
  const waiting = goal.evaluation?.waiting.map(({ id, message }) => `${id}: ${message}`) ?? [];
  if (waiting.length && !pending.size) return no('Progressing', joinParts(waiting));
  const held = [...children.sets.timed]
    .filter((child) => pending.has(child) && (child.stored.status.hold?.until ?? 0) > Date.now())
    .map((child) => about(child, `it is held until ${new Date(child.stored.status.hold!.until).toISOString()}`));
  const count = `${pending.size} children are still to be applied, and ${leaving.size} to be pruned`;
  return no('Progressing', held.length ? `${count}; ${joinParts(held)}` : count);
}

function ready({ children, goal }: Reading, whetherApplied: ConditionState): ConditionState {
  if (whetherApplied.status !== 'True') return whetherApplied;
  const parts = [
    ...[...children.sets.unready].map((child) => about(child, child.stored.status.unready?.message)),
    ...(goal.evaluation?.unready.map(({ id, message }) => `${id}: ${message}`) ?? []),
  ];
  return parts.length ? no('ChildNotReady', joinParts(parts)) : yes('Ready', 'every child is ready');
}

function stalled({ children, goal }: Reading, failures: Failure[]): ConditionState {
  const permanent = failures.filter(({ stalls }) => stalls);
  if (permanent[0]) return yes(permanent[0].reason, joinParts(permanent.map(({ message }) => message)));
  // A child's own failure counts only once it has the newest manifest.
  const isCurrent = (child: Child): boolean => goal.isRendered && !child.desired;
  const failed = [...children.sets.unready].filter((child) => child.stored.status.unready?.failed && isCurrent(child));
  if (failed.length)
    return yes('ChildFailed', joinParts(failed.map((child) => about(child, child.stored.status.unready?.message))));
  return no('NotStalled', 'no permanent error holds this generation back');
}

/** Why edits would go unseen now, if so. */
export function blindnessOf(reading: Reading): string | undefined {
  const { children, goal } = reading;
  const parts = [...children.sets.blind].map(({ stored, feed, setback }) =>
    feed?.error
      ? `the watch of ${stored.ref.kind} is down: ${feed.error.message.slice(0, 300)}`
      : `${shortNameOf(stored.ref)}: ${setback?.message}`,
  );
  if (goal.spec.mode === 'observe')
    parts.push(...goal.faults.map(({ ref, failure }) => `${shortNameOf(ref)}: ${failure.message}`));
  return outageOf(reading) ?? (parts.length ? joinParts([...new Set(parts)]) : undefined);
}

function standingDrift({ children, header }: Reading): ConditionState | undefined {
  const kinds = [
    ['blocked', 'RevertBlocked', 'cannot be reverted to'],
    ['contested', 'ChildEditContested', 'is reverted more and more slowly to'],
    ['open', 'ChildEditDetected', 'differs from'],
  ] as const;
  for (const [state, reason, verb] of kinds) {
    const parts = [...children.sets.drifted].flatMap((child) => {
      const { changes, message, state: its } = child.stored.record!;
      return its === state
        ? about(child, `${summaryOf(changes)} ${verb} ${specPhrase(header)}${message ? ` (${message})` : ''}`)
        : [];
    });
    if (parts.length) return yes(reason, joinParts(parts));
  }
  return undefined;
}

function componentDrift(reading: Reading, before: Condition | undefined): ConditionState {
  const { children, header, goal } = reading;
  const blindness = blindnessOf(reading);
  if (blindness) return notChecked(blindness);
  // A watch that is only starting, as after a restart, does not undo what was known.
  const isFirstLook =
    !goal.isRendered || children.sets.unchecked.size > 0 || (!children.sets.drifted.size && children.dirty.size > 0);
  if (isFirstLook && (before?.status ?? 'Unknown') === 'Unknown')
    return before ?? notChecked('its children have not been compared yet');
  const phrase = specPhrase(header);
  const reverted = [...children.sets.reverted].map((child) =>
    about(child, `${child.stored.status.lastRevert?.summary} is reverted to ${phrase}`),
  );
  return (
    standingDrift(reading) ??
    (reverted.length
      ? yes('ChildEditReverted', joinParts(reverted))
      : no('NoDrift', 'every composed child matches its desired spec'))
  );
}

export function conditionsOf(reading: Reading, previous: readonly Condition[]): ConditionDraft[] {
  const { header, goal } = reading;
  const before = (type: string): Condition | undefined => previous.find((one) => one.type === type);
  const failures = failuresOf(reading);
  const whetherApplied = applied(reading, failures);
  const verdicts = {
    Applied: whetherApplied,
    Ready: ready(reading, whetherApplied),
    Stalled: stalled(reading, failures),
    ComponentDrift: componentDrift(reading, before('ComponentDrift')),
  };
  return (['Applied', 'Ready', 'Stalled', 'ComponentDrift'] as const).map((type) => {
    // Until a restarted composer has rendered, what was known of this generation stands.
    const earlier = before(type);
    const stands =
      type !== 'ComponentDrift' &&
      !goal.isRendered &&
      earlier?.observedGeneration === header.generation &&
      !outageOf(reading);
    const { status, reason, message } = stands ? earlier : verdicts[type];
    return {
      type,
      status,
      reason,
      message: storableText(maskUrls(message), 2048),
      observedGeneration: header.generation,
    };
  });
}
