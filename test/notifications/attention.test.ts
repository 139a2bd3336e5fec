// What a subscription without a filter sends of real edits.
import { appendHistory, findTenant } from '@plumbline/store';
import { openDatabase } from '../api/fixtures';
import { configMap } from '../composing/objects';
import { Scene } from '../composing/scene';
import { eventually, startWorld, type World } from '../support';
import { startReceiver, type Receiver } from './receiver';

let world: World;
beforeAll(async () => void (world = await startWorld()));

async function subscribe(name: string, terms?: object): Promise<Receiver> {
  const receiver = await startReceiver();
  const { secret } = await world.api.ok('PUT', `${world.tenant}/subscriptions/${name}`, {
    url: receiver.url,
    ...terms,
  });
  return Object.assign(receiver, { secret });
}

const told = (receiver: Receiver) =>
  receiver
    .entries()
    .map(({ type, child, condition }) => `${type} ${child?.name ?? `${condition.type}=${condition.status}`}`);

test('reverts, drift that stays open, a stall and an unreachable workspace; and a replay chooses alike', async () => {
  const receiver = await subscribe('live');
  const expected: string[] = [];
  const comes = (line: string) => {
    expected.push(line);
    return eventually(() => expect(told(receiver)).toEqual(expected));
  };
  const scene = await Scene.start(world, [configMap('reverted'), configMap('paused')]);
  await scene.edit('configmaps/reverted', { data: { colour: 'red' } });
  await comes('drift.reverted reverted');
  await scene.post('pause', { reason: 'test' });
  await scene.edit('configmaps/paused', { data: { colour: 'red' } });
  await comes('drift.detected paused');
  const chat = await subscribe('paused', { format: 'slack', after: 0 });
  await chat.called(1);
  expect(JSON.parse(chat.calls[0].body).blocks[3].text.text).toMatch(/^Edit found: .*\nIt has not been reverted$/s);
  await scene.edit('configmaps/paused', { data: { size: 'large' } });
  await comes('drift.changed paused');
  await scene.edit('configmaps/paused', { data: { size: null } });
  await eventually(async () => expect(await scene.history('type=drift.changed')).toHaveLength(2));
  const broken = await Scene.start(world);
  await broken.submit([{ ...configMap('typo'), dta: {} }]);
  await comes('condition.changed Stalled=True');
  await world.api.register('acme', 'locked', world.account.kubeconfig({ token: 'wrong' }));
  await comes('condition.changed Reachable=False');

  const stayedOpen = Date.parse(receiver.entries()[2].time) + 5100;
  await eventually(() => expect(Date.now()).toBeGreaterThan(stayedOpen));
  await scene.post('resume');
  await comes('drift.reverted paused');
  const replay = await subscribe('replay', { after: 0 });
  await eventually(() => expect(told(replay)).toEqual(expected));
});

test('an edit that was undone by hand a while later is still told by a replay', async () => {
  const scene = await Scene.start(world, [configMap('undone')], { mode: 'report' });
  const terms = { filter: { composition: [scene.name], attention: true }, after: 0 };
  const live = await subscribe('undone', terms);
  await scene.edit('configmaps/undone', { data: { colour: 'red' } });
  await live.called(1);
  await scene.edit('configmaps/undone', { data: { colour: 'green' } });
  await scene.record('resolved');
  const replay = await subscribe('undone-again', terms);
  await eventually(() => expect(told(replay)).toEqual(['drift.detected undone']));
});

test("a chat is told from what to what and by whom, and not a Secret's value", async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { key: 'declared' } };
  const scene = await Scene.start(world, [configMap('web'), secret]);
  await scene.edit('configmaps/web', { data: { colour: '<!channel>' } });
  const { id: record, child, changes } = await scene.record('reverted');
  await scene.edit('secrets/db', { stringData: { key: 'hunter2' } });
  await scene.record('reverted', 'reverted');
  const db = openDatabase(world.settings);
  const named = (name: string, found: string) => ({
    ...{ type: 'drift.attributed' as const, record, child, workspace: 'prod', composition: scene.name },
    ...{ users: [{ name, certain: true }], changes: [{ ...changes[0], found }] },
  });
  await appendHistory(db, (await findTenant(db, 'acme'))!.id, [
    named('earlier', 'blue'),
    named('editor', '<!channel>'),
  ]);

  const filter = { composition: [scene.name], type: ['drift.reverted'] };
  const chat = await subscribe('chat', { format: 'slack', after: 0, filter });
  await chat.called(1);
  const [, first, link, second] = JSON.parse(chat.calls[0].body).blocks;
  expect(first.text.text.split('\n')).toEqual([
    `Edit reverted: ConfigMap ${scene.name}/web, of prod/${scene.name}`,
    '• .data.colour: edited from "green" to "<!channel>"',
    'By user editor, with field manager kubectl-edit',
  ]);
  expect(link.elements[0].text).toContain(`<${world.api.url}/t/acme/drift/${record}|Open in Plumbline>`);
  expect(second.text.text).toContain('.data.key: edited from "[redacted by plumbline]"');
  expect(chat.calls[0].body).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
});
