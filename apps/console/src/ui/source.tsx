import type { ReactNode } from 'react';
import { linkOf, visible } from '../text/values';

/** Where a revision came from. It is free text. */
export function Source({ source }: { source: string }): ReactNode {
  const href = linkOf(source);
  if (!href) return <span>{visible(source)}</span>;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {href.slice('https://'.length)}
    </a>
  );
}
