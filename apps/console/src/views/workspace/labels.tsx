import type { ReactNode } from 'react';
import type { Workspace } from '../../api/types';

export function Labels({ labels }: Pick<Workspace, 'labels'>): ReactNode {
  return (
    <span className="tags">
      {Object.entries(labels).map(([key, value]) => (
        <code key={key} className="tag">{`${key}=${value}`}</code>
      ))}
    </span>
  );
}
