import { useState, type ReactNode } from 'react';
import { number } from '../text/names';
import { Button } from './button';

interface Props<Item> {
  items: Item[];
  step: number;
  children(shown: Item[]): ReactNode;
}

/** For a long list that comes whole, such as a plan: only its start is drawn, and more on request. */
export function InSteps<Item>({ items, step, children }: Props<Item>): ReactNode {
  const [count, setCount] = useState(step);
  const left = items.length - count;
  return (
    <>
      {children(items.slice(0, count))}
      {left > 0 && (
        <div className="more">
          <Button onClick={() => setCount(count + step)}>Show {number(Math.min(step, left))} more</Button>
          <span className="muted">
            {number(count)} of {number(items.length)} shown
          </span>
        </div>
      )}
    </>
  );
}
