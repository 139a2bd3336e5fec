// A list that the server pages. The page's token is in the address.
import { ChevronLeft, ChevronRight, ChevronsLeft } from 'lucide-react';
import { useRef, type ReactNode } from 'react';
import { Link } from 'wouter';
import { useAddress } from '../addresses/use-address';
import { PAGE_SIZE } from '../api/cache';
import type { Page } from '../api/types';
import { dataOf, Empty, Loaded, type Reading } from './loaded';
import { Table, type TableProps } from './table';

/** A token leads only forward, so the way back is noted. The first page has the empty token. */
const earlierPages = new Map<string, string>();

/** `param` names the page in the address, where a view has several lists. */
export function usePaging(param = 'page'): { pageSize: number; pageToken?: string } {
  return { pageSize: PAGE_SIZE, pageToken: useAddress().one(param) };
}

function Pager({
  name,
  param,
  next,
  onTurn,
}: {
  name: string;
  param: string;
  next?: string;
  onTurn(): void;
}): ReactNode {
  const address = useAddress();
  const current = address.one(param);
  if (!current && !next) return null;
  const to = (token: string): string => address.with({ page: address.one('page'), [param]: token || undefined });
  const earlier = current && earlierPages.get(address.with({ [param]: current }));
  const noteWayBack = (): void => void earlierPages.set(address.with({ [param]: next }), current ?? '');
  return (
    <nav className="pager" aria-label={`Pages of ${name}`} onClick={onTurn}>
      {current && (
        <Link className="button" href={to('')}>
          <ChevronsLeft /> First
        </Link>
      )}
      {earlier !== undefined && (
        <Link className="button" href={to(earlier)}>
          <ChevronLeft /> Previous
        </Link>
      )}
      {next && (
        <Link className="button" href={to(next)} onClick={noteWayBack}>
          Next <ChevronRight />
        </Link>
      )}
    </nav>
  );
}

interface Props<Item> {
  name: string;
  query: Reading<Page<Item>>;
  empty: ReactNode;
  /** False shows the first page alone. */
  pageParam?: string | false;
}

export function Paged<Item>(props: Props<Item> & { children(items: Item[]): ReactNode }): ReactNode {
  const { name, query, empty, pageParam = 'page', children } = props;
  const isLaterPage = useAddress().one(pageParam || '') !== undefined;
  const top = useRef<HTMLDivElement>(null);
  const showTop = (): void => {
    if (top.current!.getBoundingClientRect().top < 0) top.current!.scrollIntoView();
  };
  const nothing = isLaterPage ? <Empty title="Nothing is left on this page" /> : empty;
  const next = query.isPlaceholderData ? undefined : dataOf(query)?.nextPageToken;
  return (
    <div ref={top} className="list" aria-busy={query.isPlaceholderData}>
      <Loaded query={query}>{({ items }) => (items.length ? children(items) : nothing)}</Loaded>
      {pageParam && <Pager name={name} param={pageParam} next={next} onTurn={showTop} />}
    </div>
  );
}

export function List<Item>(props: Props<Item> & TableProps<Item>): ReactNode {
  return <Paged {...props}>{(items) => <Table {...props} rows={items} />}</Paged>;
}
