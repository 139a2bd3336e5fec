import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import type { Summary } from '../../api/types';
import { number } from '../../text/names';
import { Badge } from '../../ui/badge';
import { HEALTHS } from '../compositions/composition-list';

export function Counts({ summary }: { summary: Summary }): ReactNode {
  const links = useLinks();
  return (
    <div className="counts">
      {HEALTHS.map((health) => (
        <Link
          key={health}
          href={links.compositions({ health })}
          className={summary.compositions[health] ? undefined : 'none'}
        >
          <strong>{number(summary.compositions[health])}</strong> <Badge state={health} />
        </Link>
      ))}
    </div>
  );
}
