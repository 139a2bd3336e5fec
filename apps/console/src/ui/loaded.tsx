// The states of something that is read: loading, failed, or there.
import type { ReactNode } from 'react';
import { isPassing } from '../api/failures';
import { Button } from './button';
import { Failure } from './callout';

export interface Reading<Data> {
  data: Data | undefined;
  error: unknown;
  isPlaceholderData: boolean;
  refetch(): unknown;
}

/** What was read before stays through an outage, but not once the thing is gone or forbidden. */
export function dataOf<Data>({ data, error }: Reading<Data>): Data | undefined {
  return error && !isPassing(error) ? undefined : data;
}

export function Loading({ children = 'Loading…' }: { children?: ReactNode }): ReactNode {
  return (
    <p className="loading" role="status">
      {children}
    </p>
  );
}

interface Props<Data> {
  query: Reading<Data>;
  waiting?: string;
  children(data: Data): ReactNode;
}

export function Loaded<Data>({ query, waiting, children }: Props<Data>): ReactNode {
  const data = dataOf(query);
  if (data !== undefined) return children(data);
  if (!query.error) return <Loading>{waiting}</Loading>;
  const retry = isPassing(query.error) && <Button onClick={() => void query.refetch()}>Try again</Button>;
  return <Failure error={query.error} action={retry} />;
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}
