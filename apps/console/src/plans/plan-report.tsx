import type { ReactNode } from 'react';
import type { AcceptedFate, ChildRef, Plan, PlanItem } from '../api/types';
import { childKey, childName, counted } from '../text/names';
import { prose } from '../text/values';
import { Callout } from '../ui/callout';
import { Tick } from '../ui/form';
import { PlanItems, Tally } from './plan-items';

const FATES: Record<AcceptedFate['fate'], string> = {
  stays: 'stays',
  lapses: 'lapses, since the manifests now change it',
  dropped: 'is dropped, since this spec leaves it out',
};

function fateText({ child, path, fate, returns, uncompared }: AcceptedFate): string {
  const caveat = uncompared ? ', unless a secret value changes it' : '';
  return `The accepted edit of ${childName(child)} at ${path} ${returns ? 'comes back' : FATES[fate]}${caveat}.`;
}

/** The text of the button that carries out plans. A child that could not be read may be deleted too, where it is to leave. */
export function withLosses(verb: string, plans: Plan[], unknownLeave = false): string {
  const [sure, unsure] = [countIn(plans, 'prune'), unknownLeave ? countIn(plans, 'unknown') : 0];
  return sure + unsure ? `${verb}, and prune ${unsure ? 'up to ' : ''}${counted(sure + unsure, 'object')}` : verb;
}

/** An item with no API version stands for a whole spec. */
export function countIn(plans: Plan[], action: PlanItem['action']): number {
  return plans.flatMap(({ items }) => items).filter((item) => item.action === action && item.child.apiVersion).length;
}

const CONTENTS: Record<string, string> = {
  Namespace: 'Everything in it',
  CustomResourceDefinition: 'Every object of its kind',
  Workspace: 'Everything in it',
};

function ContainerWarning({ pruned }: { pruned: ChildRef[] }): ReactNode {
  const containers = pruned.filter(({ kind }) => Object.hasOwn(CONTENTS, kind));
  if (!containers.length) return null;
  return (
    <Callout tone="bad">
      {containers.slice(0, 10).map((child) => (
        <p key={childKey(child)}>
          <strong>{childName(child)}</strong> is deleted. {CONTENTS[child.kind]} goes too, also what is not listed here.
        </p>
      ))}
      {containers.length > 10 && <p>And {containers.length - 10} more like these.</p>}
    </Callout>
  );
}

interface Props {
  plan: Plan;
  home: string;
  subject?: 'revision' | 'deletion';
  hasTally?: boolean;
}

export function PlanReport({ plan, home, subject = 'revision', hasTally = true }: Props): ReactNode {
  const { items, changes, paused, waitsFor = [], accepted } = plan;
  const refused = items.filter(({ action }) => action === 'invalid' || action === 'conflict').length;
  const remarks = [
    ...(paused ? [`The ${subject} would wait: ${prose(paused)}.`] : []),
    ...waitsFor.map((wait) => `The revision would wait for ${wait}.`),
    ...accepted.map(fateText),
  ];
  return (
    <div className="stack">
      {hasTally && <Tally items={items} />}
      {refused > 0 && (
        <Callout tone="bad">
          {counted(refused, 'child', 'children')} would be refused, so the {subject} would stall.
        </Callout>
      )}
      <ContainerWarning pruned={items.filter(({ action }) => action === 'prune').map(({ child }) => child)} />
      {remarks.length > 0 && (
        <Callout tone="info">
          {remarks.map((remark, index) => (
            <p key={index}>{remark}</p>
          ))}
        </Callout>
      )}
      <PlanItems items={items} changes={changes} home={home} />
    </div>
  );
}

/** A form with this cannot be sent until a large prune is ticked, as `confirmPrune`. */
export function LargePruneTick({ plans }: { plans: Plan[] }): ReactNode {
  if (!plans.some(({ needsConfirmPrune }) => needsConfirmPrune)) return null;
  return (
    <Callout tone="bad">
      <Tick name="confirmPrune" required>
        Go on, although this drops more than half of the children, and deletes{' '}
        {counted(countIn(plans, 'prune'), 'object')}.
      </Tick>
    </Callout>
  );
}
