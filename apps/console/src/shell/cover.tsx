import type { ReactNode } from 'react';
import icon from '../icon.svg';
import { useTitle } from '../ui/page';

/** A page outside any tenant: one card in the middle. */
export function Cover({ title, children }: { title: string; children: ReactNode }): ReactNode {
  useTitle(title);
  return (
    <main className="cover">
      <div className="cover-card stack">
        <img src={icon} alt="" width={36} height={36} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
