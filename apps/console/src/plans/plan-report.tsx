import type { ReactNode } from 'react';
import type { AcceptedFate, Plan } from '../api/types';
import { childName, counted } from '../text/names';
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

export const prunesIn = (plans: Plan[]): number =>
  plans.flatMap(({ items }) => items).filter(({ action }) => action === 'prune').length;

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
        Go on, although this drops more than half of the children, and deletes {counted(prunesIn(plans), 'object')}.
      </Tick>
    </Callout>
  );
}
