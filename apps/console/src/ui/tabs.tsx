import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { searchOf } from '../addresses/links';
import { useAddress } from '../addresses/use-address';

/** On a phone the tabs scroll sideways. */
function bringIntoSight(tab: HTMLAnchorElement | null): void {
  tab?.parentElement!.scrollTo({ left: tab.offsetLeft - innerWidth / 2 });
}

/** Each tab is an address, without the filters of the others. The first is the default. */
export function Tabs({ tabs }: { tabs: Record<string, ReactNode> }): ReactNode {
  const [path] = useLocation();
  const wanted = useAddress().one('tab');
  const names = Object.keys(tabs);
  const current = names.find((name) => name.toLowerCase() === wanted) ?? names[0]!;
  return (
    <>
      <nav className="tabs" aria-label="Parts">
        {names.map((name, index) => (
          <Link
            key={name}
            ref={name === current ? bringIntoSight : undefined}
            href={path + searchOf({ tab: index ? name.toLowerCase() : undefined })}
            aria-current={name === current ? 'page' : undefined}
          >
            {name}
          </Link>
        ))}
      </nav>
      <div key={current} className="stack">
        {tabs[current]}
      </div>
    </>
  );
}
