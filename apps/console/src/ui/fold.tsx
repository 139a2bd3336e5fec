import { ChevronRight } from 'lucide-react';
import { useState, type ReactNode } from 'react';

interface Props {
  summary: ReactNode;
  startsOpen?: boolean;
  /** They are drawn only while it is open. Without any, it is a plain line. */
  children?: ReactNode;
}

export function Fold({ summary, startsOpen = false, children }: Props): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  if (!children) return <div className="fold fold-line">{summary}</div>;
  return (
    <details className="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="fold-line">
        <ChevronRight className="chevron" />
        {summary}
      </summary>
      {isOpen && <div className="fold-body stack">{children}</div>}
    </details>
  );
}
