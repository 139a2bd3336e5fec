// The console's own addresses.
import { useTenant } from '../session/caller';

export type Query = Record<string, string | string[] | undefined>;

export function searchOf(query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values = []]) => [values].flat().map((value) => [name, value]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

export interface Links {
  overview: string;
  compositions(query?: Query): string;
  workspace(workspace: string): string;
  composition(workspace: string, composition: string, query?: Query): string;
  /** Without a composition, for a new one. */
  apply(workspace: string, composition?: string): string;
  drift(query?: Query): string;
  record(id: string): string;
  history(query?: Query): string;
  fleets(fleet?: string): string;
  blueprints(blueprint?: string): string;
  settings(query?: Query): string;
}

export function linksOf(tenant: string): Links {
  const at = (...segments: (string | undefined)[]): string =>
    ['/t', ...[tenant, ...segments].flatMap((one) => (one === undefined ? [] : encodeURIComponent(one)))].join('/');
  return {
    overview: at(),
    compositions: (query) => at('compositions') + searchOf(query),
    workspace: (workspace) => at('w', workspace),
    composition: (workspace, composition, query) => at('w', workspace, 'c', composition) + searchOf(query),
    apply: (workspace, composition) => at('w', workspace, ...(composition ? ['c', composition] : []), 'apply'),
    drift: (query) => at('drift') + searchOf(query),
    record: (id) => at('drift', id),
    history: (query) => at('history') + searchOf(query),
    fleets: (fleet) => at('fleets', fleet),
    blueprints: (blueprint) => at('blueprints', blueprint),
    settings: (query) => at('settings') + searchOf(query),
  };
}

export const useLinks = (): Links => linksOf(useTenant());
