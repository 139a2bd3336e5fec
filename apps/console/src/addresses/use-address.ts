// A view's filters, tab and page live in the query of its address, so they survive a reload and the back button.
import { navigate, usePathname, useSearch } from 'wouter/use-browser-location';
import { searchOf, type Query } from './links';

export interface Address {
  one(name: string): string | undefined;
  /** Undefined where there is none, as the API takes it. */
  all(name: string): string[] | undefined;
  /** This address with some parameters changed. It is the first page, unless they name another. */
  with(changes: Query): string;
  go(changes: Query, options?: { replace: boolean }): void;
}

export function useAddress(): Address {
  const path = usePathname();
  const params = new URLSearchParams(useSearch());
  const all = (name: string): string[] | undefined => {
    const values = params.getAll(name).filter(Boolean);
    return values.length ? [...new Set(values)] : undefined;
  };
  const current = Object.fromEntries([...params.keys()].map((name) => [name, all(name)]));
  const changed = (changes: Query): string => path + searchOf({ ...current, page: undefined, ...changes });
  return {
    one: (name) => all(name)?.[0],
    all,
    with: changed,
    go: (changes, options) => navigate(changed(changes), options),
  };
}
