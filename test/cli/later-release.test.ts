import { appendHistory } from '@plumbline/store';
import { map, startApi } from '../api/fixtures';
import { plumbline } from '../support';

test("a later release's history types, condition types and reasons are shown, and can be filtered by", async () => {
  const { api, db, newTenant } = await startApi();
  const { id, name, prod } = await newTenant();
  await api.ok('PUT', `${prod}/compositions/shop`, map('a'));
  const condition = { type: 'Verified', status: 'False', reason: 'Unheard', message: 'new' };
  const conditions = [{ ...condition, observedGeneration: 1, lastTransitionTime: new Date().toISOString() }];
  await db.prisma.composition.updateMany({ data: { status: { observedGeneration: 1, conditions } } });
  await db.transaction((tx) => appendHistory(tx, id, [{ type: 'comet.seen', workspace: 'prod' }]));

  const env = {
    PLUMBLINE_URL: api.url,
    PLUMBLINE_TOKEN: api.token,
    PLUMBLINE_TENANT: name,
    PLUMBLINE_WORKSPACE: 'prod',
  };
  expect((await plumbline('status shop', { env })).stdout).toMatch(/^Verified +False +Unheard /m);
  const { stdout } = await plumbline('history --type comet.seen -o json', { env });
  expect(stdout.match(/(?<="type": ?")[\w.]+/g)).toEqual(['comet.seen']);
});
