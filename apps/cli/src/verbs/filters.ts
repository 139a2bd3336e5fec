// The filters that `drift` and `history` share.
import type { Command } from 'commander';
import type { Query } from '../api/client';
import { ApiFailure } from '../api/failures';
import type { Composition } from '../api/replies';
import { pastTime, repeated, wholeNumber } from '../arguments';
import { refusal } from '../failure';
import { note, warn } from '../output/terminal';
import type { Session } from '../session';

const TABLE_LIMIT = 100;

export interface FilterOptions {
  allWorkspaces?: boolean;
  composition?: string[];
  kind?: string[];
  namespace?: string[];
  name?: string[];
  manager?: string[];
  user?: string[];
  path?: string[];
  since?: string;
  until?: string;
  limit?: number;
}

export function withFilters(command: Command): Command {
  return command
    .addHelpText('after', '\nA filter that is repeated means "or".')
    .option('-A, --all-workspaces', 'of the whole tenant, even if a workspace is chosen')
    .option('--composition <name>', 'of this composition', repeated)
    .option('--kind <kind>', 'of children of this kind, in any letter case', repeated)
    .option('-n, --namespace <name>', 'of children in this namespace', repeated)
    .option('--name <name>', 'of children with this name', repeated)
    .option('--manager <name>', 'by this field manager', repeated)
    .option('--user <name>', 'by this user of the cluster, where audit events have named them', repeated)
    .option('--path <path>', 'at or below this field path', repeated)
    .option('--since <time>', 'from this time on, or from this long ago, such as 24h', pastTime)
    .option('--until <time>', 'before this time, or before this long ago', pastTime)
    .option('--limit <count>', `only the newest so many; 0 for all (default: ${TABLE_LIMIT} in a table)`, wholeNumber);
}

export type FilterQuery = Query & { workspace?: string; composition?: string[] };

export function queryOf(session: Session, options: FilterOptions): FilterQuery {
  const { composition, kind, namespace, name, manager, user, path, since, until } = options;
  const workspace = options.allWorkspaces ? undefined : session.chosen.workspace || undefined;
  return { workspace, composition, kind, namespace, name, manager, user, path, since, until };
}

async function hasComposition(session: Session, workspace: string | undefined, name: string): Promise<boolean> {
  for await (const found of session.api.items<Composition>(`${session.tenant()}/compositions`, { workspace, q: name }))
    if (found.name === name) return true;
  return false;
}

async function unknownNames(
  session: Session,
  { workspace, composition = [] }: Pick<FilterQuery, 'workspace' | 'composition'>,
): Promise<string[]> {
  const isWorkspaceMissing = (error: unknown): boolean => {
    if (error instanceof ApiFailure && error.message === 'there is no such workspace') return true;
    throw error;
  };
  if (workspace && (await session.api.send('GET', session.workspace(workspace)).then(() => false, isWorkspaceMissing)))
    return [`There is no workspace ${JSON.stringify(workspace)}.`];
  const unknown: string[] = [];
  for (const name of composition)
    if (!(await hasComposition(session, workspace, name)))
      unknown.push(`There is no composition ${JSON.stringify(name)}${workspace ? ` in ${workspace}` : ''}.`);
  return unknown;
}

/** A filter may name what has been deleted, and its past is still listed. But a gate on a misspelt name would pass for ever. */
export async function checkNames(
  session: Session,
  query: Pick<FilterQuery, 'workspace' | 'composition'>,
  { isGate = false } = {},
): Promise<void> {
  const unknown = await unknownNames(session, query);
  if (isGate && unknown.length) throw refusal(unknown.join(' '));
  unknown.forEach(warn);
}

/** Newest first. A table that is cut short says so. */
export async function* listFiltered<T>(session: Session, list: string, query: Query, limit?: number): AsyncIterable<T> {
  const route = `${session.tenant()}/${list}`;
  if (limit !== undefined || session.output !== 'table')
    return yield* session.api.items<T>(route, query, limit || Infinity);
  let count = 0;
  for await (const item of session.api.items<T>(route, query, TABLE_LIMIT + 1)) {
    if (++count <= TABLE_LIMIT) yield item;
    else note(`These are the newest ${TABLE_LIMIT}. For all, add --limit 0.`);
  }
}
