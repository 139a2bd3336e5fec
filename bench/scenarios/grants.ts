// The calls of a pipeline that many grants match, against one that a tenth as many do. Each grant is for a team's namespaces.
import assert from 'node:assert/strict';
import { Issuer } from '../../test/access/issuer';
import type { Api } from '../../test/support';
import { fillOverview } from '../rig/overview-rows';
import { median, millisecondsOf, range, takeTurns } from '../rig/sampling';
import { startService } from '../rig/service';
import { startStores, TENANT } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, LINEAR, type Figure, type Run } from '../scenario';

const FEW = 90;

export async function* grants(run: Run): AsyncIterable<Figure> {
  const { compositions, repeats } = run.scale;
  const settings = await startStores();
  const { api } = await startService(run, settings, { role: 'api' });
  await api.ok('PUT', TENANT, {});
  await fillOverview(settings.PLUMBLINE_DATABASE_URL!, compositions);
  const issuer = new Issuer();
  for (const at of range(FEW * GROWTH)) {
    const match = { project: at < FEW ? ['few', 'many'] : 'many' };
    const namespaces = [`app-${at + 1}`, `app-${at + 1}-*`];
    await api.ok('PUT', `${TENANT}/grants/team-${at}`, issuer.grant({ role: 'editor', match, namespaces }));
  }
  const few = await issuer.login(api, TENANT, { project: 'few' });
  const many = await issuer.login(api, TENANT, { project: 'many' });
  const { workspace, name } = (await few.list(`${TENANT}/compositions`)).at(-1);
  const inWorkspace = `${TENANT}/workspaces/${workspace}/compositions`;
  const manifests = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }];

  const calls: Record<string, (caller: Api) => Promise<unknown>> = {
    'one composition': (caller) => caller.ok('GET', `${inWorkspace}/${name}/children`),
    'one that is absent': async (caller) =>
      assert.equal((await caller.send('GET', `${inWorkspace}/absent`)).status, 404),
    'a PUT': (caller) => caller.ok('PUT', `${inWorkspace}/new`, { namespace: name, manifests }),
    summary: (caller) => caller.ok('GET', `${TENANT}/summary`),
  };
  for (const [label, call] of Object.entries(calls)) {
    const samples = await takeTurns(repeats, {
      few: () => millisecondsOf(() => call(few)),
      many: () => millisecondsOf(() => call(many)),
    });
    const against = { name: count(FEW), value: median(samples.few) };
    yield {
      name: `${label}, by ${count(FEW * GROWTH)} grants`,
      value: median(samples.many),
      unit: 'ms',
      against,
      ...LINEAR,
    };
  }
}
