// What a plan, or a comparison of two revisions, says of each child.
import type { ReactNode } from 'react';
import type { Change, PlanItem } from '../api/types';
import { Changes } from '../diff/changes';
import { childKey, childName, childPlace, counted, number, sentence } from '../text/names';
import { Badge } from '../ui/badge';
import { Callout } from '../ui/callout';
import { Fold } from '../ui/fold';
import { InSteps } from '../ui/in-steps';

/** The gravest come first. A hook can do anything, and must not be lost behind thousands of children. */
const TALLIES: Record<PlanItem['action'], string> = {
  invalid: 'invalid',
  conflict: 'in conflict',
  hook: 'to run as hooks',
  prune: 'to prune',
  release: 'to release',
  adopt: 'to adopt',
  update: 'to update',
  create: 'to create',
  unknown: 'not yet known',
  skip: 'skipped',
  unchanged: 'unchanged',
};
const ORDER = Object.keys(TALLIES) as PlanItem['action'][];

/** No manifest gives these an order that the reader knows. */
const UNORDERED: PlanItem['action'][] = ['prune', 'release'];
const COLLATOR = new Intl.Collator('en', { numeric: true });
const byName = (one: PlanItem, other: PlanItem): number =>
  COLLATOR.compare(childName(one.child), childName(other.child));

/** So many children start unfolded. */
const UNFOLDED = 5;

const hasRemark = ({ message, warnings, uncompared }: PlanItem): boolean => Boolean(message ?? warnings ?? uncompared);

export function Tally({ items }: { items: PlanItem[] }): ReactNode {
  const counts = ORDER.map((action) => ({ action, count: items.filter((item) => item.action === action).length }));
  return (
    <span className="tags">
      {counts
        .filter(({ count }) => count > 0)
        .map(({ action, count }) => (
          <Badge key={action} state={action}>
            {number(count)} {TALLIES[action]}
          </Badge>
        ))}
    </span>
  );
}

function Item({ item, home, startsOpen }: { item: PlanItem; home: string; startsOpen: boolean }): ReactNode {
  const { child, action, changes, omittedChanges, message, warnings = [] } = item;
  const notes = [
    childPlace(child, home),
    item.wave !== undefined && `wave ${item.wave}`,
    action === 'update' && changes.length > 0 && counted(changes.length + (omittedChanges ?? 0), 'change'),
    item.restartsPods && 'restarts pods',
    item.unvalidated && 'not validated',
    item.uncompared && 'not fully compared',
    warnings.length > 0 && counted(warnings.length, 'warning'),
  ];
  const summary = (
    <>
      <Badge state={action} /> <strong>{childName(child)}</strong>
      <span className="muted">{notes.filter(Boolean).join(' · ')}</span>
    </>
  );
  return (
    <Fold summary={summary} startsOpen={startsOpen}>
      {Boolean(message || warnings.length || changes.length || omittedChanges) && (
        <>
          {message && <p className="message">{sentence(message)}</p>}
          {warnings.map((warning, index) => (
            <Callout key={index} tone="warn">
              {warning}
            </Callout>
          ))}
          {(changes.length > 0 || omittedChanges) && (
            <Changes changes={changes} omitted={omittedChanges} direction="apply" />
          )}
        </>
      )}
    </Fold>
  );
}

interface Props {
  items: PlanItem[];
  /** Those of the spec, which belong to no child. */
  changes?: Change[];
  omitted?: number;
  home: string;
}

export function PlanItems({ items, changes = [], omitted, home }: Props): ReactNode {
  const listed = ORDER.flatMap((action) => {
    const alike = items.filter((item) => item.action === action && (action !== 'unchanged' || hasRemark(item)));
    return UNORDERED.includes(action) ? alike.sort(byName) : alike;
  });
  if (!listed.length && !changes.length) return <p className="muted">No child changes.</p>;
  return (
    <div className="folds">
      {changes.length > 0 && (
        <Fold
          startsOpen
          summary={
            <>
              <Badge state="update" /> <strong>The spec</strong>
            </>
          }
        >
          <Changes changes={changes} omitted={omitted} direction="apply" />
        </Fold>
      )}
      <InSteps items={listed} step={100}>
        {(shown) =>
          shown.map((item, index) => (
            <Item
              key={`${index} ${childKey(item.child)}`}
              item={item}
              home={home}
              startsOpen={index < UNFOLDED && item.action !== 'create'}
            />
          ))
        }
      </InSteps>
    </div>
  );
}
