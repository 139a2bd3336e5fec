// The children that an action would delete, by name.
import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { C, rest } from '../../api/client';
import { readAll } from '../../api/pages';
import type { Child, CompositionPath } from '../../api/types';
import { childKey, childName, childPlace } from '../../text/names';
import { InSteps } from '../../ui/in-steps';

export function readAllChildren(path: CompositionPath, attention?: true): Promise<Child[]> {
  return readAll((paging) => rest.GET(`${C}/children`, { params: { path, query: { attention, ...paging } } }));
}

export function useNamedChildren(
  path: CompositionPath,
  read: (path: CompositionPath) => Promise<Child[]>,
): UseQueryResult<Child[]> {
  return useQuery({ queryKey: ['named children', path], queryFn: () => read(path), ...ONCE });
}

export function NamedChildren({ items, home }: { items: Child[]; home: string }): ReactNode {
  return (
    <InSteps items={items} step={200}>
      {(shown) => (
        <ul className="names" tabIndex={0} aria-label="What goes">
          {shown.map((child) => (
            <li key={childKey(child)}>
              {childName(child)}{' '}
              <span className="muted">{childPlace(child, home) && `in ${childPlace(child, home)}`}</span>
            </li>
          ))}
        </ul>
      )}
    </InSteps>
  );
}
