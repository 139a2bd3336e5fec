import { ChevronRight } from 'lucide-react';
import { useState, type ReactNode, type ToggleEvent } from 'react';

interface Props {
  summary: ReactNode;
  startsOpen?: boolean;
  onToggle?(isOpen: boolean): void;
  /** They are drawn only while it is open. Without any, it is a plain line. */
  children?: ReactNode;
}

export function Fold({ summary, startsOpen = false, onToggle, children }: Props): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const toggle = ({ currentTarget: { open } }: ToggleEvent<HTMLDetailsElement>): void => {
    setOpen(open);
    onToggle?.(open);
  };
  if (!children) return <div className="fold fold-line">{summary}</div>;
  return (
    <details className="fold" open={isOpen} onToggle={toggle}>
      <summary className="fold-line">
        <ChevronRight className="chevron" />
        {summary}
      </summary>
      {isOpen && <div className="fold-body stack">{children}</div>}
    </details>
  );
}
