// The overview's routes, from two installations that differ only in their size.
import assert from 'node:assert/strict';
import type { Api } from '../../test/support';
import { fillOverview, PER_WORKSPACE } from '../rig/overview-rows';
import { median, millisecondsOf, range, takeTurns } from '../rig/sampling';
import { startService } from '../rig/service';
import { startStores, TENANT } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, LINEAR, type Figure, type Run } from '../scenario';

const ROUTES = [
  'compositions',
  'compositions?pageSize=1000',
  'compositions?health=stalled&health=drifted',
  'compositions?q=app-10',
  'compositions?workspace=workspace-1',
  'summary',
  ...['hour', 'day', 'workspace', 'composition', 'kind', 'manager', 'user'].map((by) => `drift-counts?by=${by}`),
  'workspaces/workspace-1/compositions/FIRST/children?attention=true',
];

/** The scoped token reaches a tenth of the workspaces, and the limited one a tenth of the namespaces. */
const CALLERS = ['all', 'scoped', 'limited'] as const;

/** Reads a route as each caller. */
type Installation = Record<(typeof CALLERS)[number], (route: string) => Promise<unknown>>;

async function install(run: Run, size: number): Promise<Installation> {
  run.progress(`writing ${count(size)} compositions`);
  const settings = await startStores();
  const { api } = await startService(run, settings, { role: 'api' });
  await api.ok('PUT', TENANT, {});
  await fillOverview(settings.PLUMBLINE_DATABASE_URL!, size);
  const counts: Record<string, number> = (await api.ok('GET', `${TENANT}/summary`)).compositions;
  assert.equal(
    Object.values(counts).reduce((sum, one) => sum + one),
    size,
  );
  const workspaces = range(Math.ceil(size / PER_WORKSPACE / 10)).map((at) => `workspace-${at + 1}`);
  const [first] = await api.list(`${TENANT}/workspaces/workspace-1/compositions`);
  const viewerOf = async (name: string, scope: object): Promise<Api> =>
    api.withToken((await api.ok('POST', `${TENANT}/tokens`, { name, role: 'viewer', ...scope })).token);
  const scoped = await viewerOf('scoped', { workspaces });
  const limited = await viewerOf('limited', { namespaces: [`app-*${first.name.at(-1)}`] });
  assert.equal((await limited.list(`${TENANT}/compositions`)).length, size / 10);
  assert.ok((await limited.ok('GET', `${TENANT}/drift`)).items.length);
  const readerOf = (caller: Api) => (route: string) =>
    caller.ok('GET', `${TENANT}/${route.replace('FIRST', first.name)}`);
  return { all: readerOf(api), scoped: readerOf(scoped), limited: readerOf(limited) };
}

export async function* overview(run: Run): AsyncIterable<Figure> {
  const { compositions, repeats } = run.scale;
  const [small, large] = [await install(run, compositions), await install(run, compositions * GROWTH)];
  for (const route of ROUTES) {
    for (const caller of CALLERS) {
      const samples = await takeTurns(repeats, {
        small: () => millisecondsOf(() => small[caller](route)),
        large: () => millisecondsOf(() => large[caller](route)),
      });
      const name = `${route.replace(/.*\//, '')} at ${count(compositions * GROWTH)}${caller === 'all' ? '' : `, ${caller}`}`;
      const against = { name: count(compositions), value: median(samples.small) };
      yield { name, value: median(samples.large), unit: 'ms', against, ...LINEAR };
    }
  }
}
