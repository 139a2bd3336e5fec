// The steps of docs/operations/running.md, with a dump that is older than what the workspace holds.
import { join } from 'node:path';
import { eventually, freshDatabase, program, run, scratchDir, startReplica, startWorld } from '../support';
import { lapseLeases } from './database';
import { Sample } from './sample';

test('restoring an older dump with --paused rolls nothing newer back', async () => {
  const world = await startWorld();
  const { api, account, settings, replica } = world;
  const [changed, deleted, added] = [
    await Sample.create(world, { kept: '1', updated: '1', pruned: '1' }),
    await Sample.create(world, { a: '1' }),
    await Sample.create(world),
  ];
  const dump = join(scratchDir(), 'plumbline.dump');
  const dumping = ['--format=custom', `--file=${dump}`, settings.PLUMBLINE_DATABASE_URL!];
  expect(await run(await program('pg_dump'), dumping)).toMatchObject({ code: 0 });

  const newer = { kept: '1', updated: '2', created: '2' };
  await Promise.all([changed.compose(newer), deleted.remove().then(() => deleted.isGone()), added.compose({ a: '2' })]);
  const { head } = await api.ok('GET', `${world.tenant}/history/verify`);
  await replica.stop();

  const restored = { ...replica.settings, PLUMBLINE_DATABASE_URL: await freshDatabase() };
  const restoring = ['--no-owner', '--exit-on-error', `--dbname=${restored.PLUMBLINE_DATABASE_URL}`, dump];
  expect(await run(await program('pg_restore'), restoring)).toMatchObject({ code: 0, stderr: '' });
  await lapseLeases(restored);
  const writes = account.writes().length;
  await startReplica(restored, ['--paused']);

  // What is newer than the dump shows as drift, and stays.
  await eventually(async () => {
    expect((await changed.drift()).sort()).toEqual(['pruned open none', 'updated open none']);
    expect(await deleted.drift()).toEqual(['a open none']);
  });
  expect((await api.ok('GET', `${world.tenant}/history/verify`)).intact).toBe(true);
  expect((await api.ok('GET', `${world.tenant}/history/verify?seq=${head.seq}&hash=${head.hash}`)).intact).toBe(false);

  await Promise.all([changed.submit(newer), deleted.remove(), added.submit({ a: '2' }, { adopt: true })]);
  await Promise.all([changed, added].map((sample) => sample.condition('Applied', 'False/Progressing')));
  expect(account.writes()).toHaveLength(writes);

  const before = await Promise.all(Object.keys(newer).map((name) => changed.child(name)));
  await api.ok('POST', `${world.workspace}/resume`, {});
  await Promise.all([changed.settles(newer), deleted.isGone(), added.settles({ a: '2' })]);
  expect(await Promise.all(Object.keys(newer).map((name) => changed.child(name)))).toEqual(before);
  expect(await deleted.live()).toEqual({});
  expect((await changed.drift()).sort()).toEqual(['pruned resolved none', 'updated resolved none']);
  expect(account.writes().slice(writes)).not.toContainEqual(expect.objectContaining({ name: 'pruned' }));
});
