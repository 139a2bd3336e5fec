// What a person does in the console, and what that does to the cluster.
import { definition, map, maps } from '../api/fixtures';
import { startReceiver } from '../notifications/receiver';
import { eventually, startWorld, type World } from '../support';
import { newSite, type Site } from './site';
import { describeInChromium, openTab, PHONE, type Tab } from './tab';

const yamlOf = (...objects: object[]) => objects.map((one) => JSON.stringify(one)).join('\n---\n');

describeInChromium('the actions', () => {
  let world: World;
  let site: Site;
  beforeAll(async () => void (world = await startWorld()));
  beforeEach(async () => void (site = await newSite(world)));

  const becomes = (name: string, data: object | undefined) =>
    eventually(async () => expect(await site.live(name)).toEqual(data));

  async function whyDisabled(tab: Tab, name: string) {
    await eventually(async () => expect(await tab.button(name).isDisabled()).toBe(true));
    return tab.button(name).getAttribute('title');
  }

  test('an incident: a viewer finds it, and an editor pauses, keeps part of an edit, resumes, and drops it', async () => {
    await site.compose('shop', [map('web', { replicas: '2', level: 'info' })]);
    const viewer = await openTab(await site.issue('viewer'), '/');
    const editor = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/shop`, PHONE);
    await viewer.sees('Nothing needs you.');

    await editor.press('Pause');
    await editor.fill('Reason', 'checkout is slow');
    await editor.confirm('Pause');
    await editor.sees(/Paused until .*: checkout is slow/);
    await site.edit('web', { replicas: '6', level: 'debug' });

    await viewer.sees('An edit stands');
    await viewer.follow('shop');
    for (const name of ['Apply YAML', 'Resume', 'Reconcile', 'Delete'])
      expect(await whyDisabled(viewer, name)).toBe('This needs the role editor, and here you have the role viewer.');
    await viewer.button('Resume').click({ force: true });
    await viewer.sees('This needs the role editor');
    expect(await viewer.dialog.count()).toBe(0);
    await viewer.follow('See the edit');
    await viewer.sees('This edit stands');
    await viewer.sees(/Its composition is paused until .*: checkout is slow/);
    expect(await viewer.page.locator('.diff-text').allInnerTexts()).toEqual(['"info"', '"debug"', '"2"', '"6"']);

    await editor.follow('See the edit');
    await editor.press('Accept');
    await editor.dialog.getByRole('checkbox', { name: /level/ }).uncheck();
    await editor.fill('Reason', 'needed for the sale');
    await editor.confirm('Accept');
    await editor.follow('shop');
    await editor.press('Resume');
    await editor.confirm('Resume');
    await becomes('web', { replicas: '6', level: 'info' });
    await viewer.sees('editor accepted .data.replicas in revision 2.');
    // The accepted change has left its record, and the history still finds it.
    expect(await world.api.list(`${site.T}/history?type=drift.detected&path=.data.replicas`)).toHaveLength(1);

    await editor.follow('Accepted');
    await editor.sees('needed for the sale');
    await editor.press('Drop');
    await editor.sees('drops 1 accepted edit');
    await editor.confirm('Drop');
    await becomes('web', { replicas: '2', level: 'info' });
    expect(await world.api.list(`${site.T}/history?type=write.refused`)).toEqual([]);
  });

  test('an edit that is held says until when', async () => {
    await site.compose('shop', [map('web')]);
    await site.hold('web', { a: 'mine' });
    const tab = await openTab(world.api, `${site.home}/drift`);
    await tab.follow('ConfigMap/web');
    await tab.sees(/It is held until \d{4}-/);
  });

  test('an edit that has changed since its dialog opened is not accepted', async () => {
    await site.compose('shop', [map('web')], { mode: 'report' });
    await site.edit('web', { a: 'seen' });
    const tab = await openTab(world.api, `${site.home}/drift`);
    await tab.follow('ConfigMap/web');
    await tab.press('Accept');
    await tab.fill('Reason', 'fine');
    await site.edit('web', { a: 'unseen' });
    await tab.sees('"unseen"');
    await tab.button('Accept', tab.dialog).click();
    await tab.sees('has been edited again');
    expect(await world.api.list(`${site.C('shop')}/accepted`)).toEqual([]);
  });

  test('allowing shows the rule, and adds it to those that there are', async () => {
    const earlier = { managers: ['injector'] };
    await site.compose('shop', [map('web')], { drift: { allow: [earlier] } });
    await site.edit('web', { a: '2' });
    const tab = await openTab(world.api, `${site.home}/drift?state=reverted`);
    await tab.follow('ConfigMap/web');
    await tab.press('Allow');
    await tab.sees('- .data.a', tab.dialog);
    await tab.confirm('Add the rule');
    const target = { kind: 'ConfigMap', namespace: site.namespace, name: 'web' };
    expect((await world.api.ok('GET', site.C('shop'))).spec.drift.allow).toEqual([
      earlier,
      { target, managers: ['kubectl-edit'], paths: ['.data.a'] },
    ]);
  });

  test('YAML is applied only after its plan, and not over a revision that came since', async () => {
    await site.compose('shop', [map('web'), map('old')], { mode: 'report' });
    const tab = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/shop`);
    await tab.press('Apply YAML');
    await tab.fill('YAML', 'kind: [');
    await tab.press('Plan');
    await tab.page.getByRole('alert').waitFor();

    await tab.fill('YAML', yamlOf(map('web', { a: '2' })));
    await tab.press('Plan');
    await tab.sees('ConfigMap/old');
    await tab.checkSound();
    await tab.fill('Source', 'by hand');
    await tab.seesNo('1 to prune');
    await tab.press('Plan');
    await tab.sees('1 to prune');
    await site.compose('shop', [map('web'), map('old'), map('newer')], { mode: 'report' });
    await tab.press('Apply, and prune 1 object');
    await tab.sees('Someone has changed it since you looked');

    await tab.press('Plan again');
    await tab.press('Apply, and prune 2 objects');
    await tab.sees('Revision 3 is applied');
    expect([await site.live('web'), await site.live('old')]).toEqual([{ a: '2' }, undefined]);
    expect((await world.api.ok('GET', site.C('shop'))).spec).toMatchObject({ mode: 'report', source: 'by hand' });
  });

  test('a file in UTF-16 makes a new composition, and a large prune must be ticked', async () => {
    const tab = await openTab(world.api, `${site.home}/w/prod`);
    await tab.press('New composition');
    await tab.fill('Name', 'shop');
    await tab.fill('Namespace', site.namespace);
    const buffer = Buffer.from(
      `\ufeff${yamlOf(map('web', { a: 'größe' }), ...maps(7)).replaceAll('\n', '\r\n')}`,
      'utf16le',
    );
    await tab.page.getByLabel('Or a file').setInputFiles({ name: 'shop.yaml', mimeType: 'text/yaml', buffer });
    await tab.press('Plan');
    await tab.sees('8 to create');
    await tab.press('Apply');
    await tab.sees('Revision 1 is applied');
    expect(await site.live('web')).toEqual({ a: 'größe' });

    await tab.press('Apply YAML');
    await tab.fill('YAML', yamlOf(map('web')));
    await tab.press('Plan');
    await tab.press('Apply, and prune 7 objects');
    const tick = tab.page.getByRole('checkbox', { name: /more than half/ });
    expect(await tick.evaluate((box) => box === box.ownerDocument.activeElement)).toBe(true);
    await tick.check();
    await tab.press('Apply, and prune 7 objects');
    await becomes('m0', undefined);
  });

  test('a rollback shows its plan, and cures a stalled revision', async () => {
    await site.compose('shop', [map('web')]);
    await world.api.ok('PUT', site.C('shop'), {
      namespace: site.namespace,
      manifests: [map('web', { a: '2' }), { ...map('typo'), dta: {} }],
    });
    await becomes('web', { a: '2' });
    const tab = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/shop?tab=revisions`);
    await tab.sees('Revision 2 is stalled');
    expect(await whyDisabled(tab, 'Roll back to revision 2')).toBe('This is the current revision.');
    await tab.press('Roll back to revision 1');
    await tab.sees('.data.a', tab.dialog);
    expect(await tab.dialog.locator('.diff-text').allInnerTexts()).toEqual(['"2"', '"1"']);
    await tab.confirm('Roll back');
    await tab.sees('Revision 3 is applied');
    expect(await site.live('web')).toEqual({ a: '1' });
  });

  test.each([
    ['Delete, and prune 1 object', ['1 to prune', '1 to release'], undefined],
    ['Delete', ['2 to release'], { a: '1' }],
  ])('a deletion shows what goes and what stays, and needs the name: %s', async (button, tally, left) => {
    await site.compose('shop', [map('web'), map('db', undefined, { annotations: { 'plumbline.dev/prune': 'never' } })]);
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop`);
    await tab.press('Delete');
    if (left) await tab.dialog.getByRole('checkbox').check();
    for (const text of [...tally, 'ConfigMap/web']) await tab.sees(text, tab.dialog);
    await tab.fill('Type shop to confirm', 'shoq');
    await tab.button(button, tab.dialog).click();
    await tab.fill('Type shop to confirm', 'shop');
    expect((await world.api.ok('GET', site.C('shop'))).deletion).toBeUndefined();
    await tab.confirm(button);
    await tab.sees('This composition is gone');
    expect([await site.live('web'), await site.live('db')]).toEqual([left, { a: '1' }]);
  });

  test('no dialog shortens a pause by default, or ends one that it has not shown', async () => {
    await site.compose('shop', [map('web')], { mode: 'report' });
    const pauseNow = async () => (await world.api.ok('GET', `${site.C('shop')}/overview`)).pause;
    await world.api.ok('POST', `${site.C('shop')}/pause`, { reason: 'a migration' });
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop`);
    await tab.press('Change the pause');
    await tab.fill('Reason', 'a longer migration');
    await tab.confirm('Pause');
    expect(await pauseNow()).toEqual({ reason: 'a longer migration', since: expect.any(String) });

    await tab.sees('a longer migration');
    await tab.press('Resume');
    await tab.sees('it reverts none');
    await world.api.ok('POST', `${site.C('shop')}/pause`, { reason: 'another incident' });
    await tab.button('Resume', tab.dialog).click();
    await tab.sees('Someone has paused it meanwhile');
    expect((await pauseNow()).reason).toBe('another incident');
  });

  test('a deletion shows its hook first, and warns of all that a Namespace takes along', async () => {
    const own = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: `${site.namespace}-own`, annotations: { 'plumbline.dev/prune': 'always' } },
    };
    const hook = map('farewell', undefined, { annotations: { 'helm.sh/hook': 'pre-delete' } });
    await site.compose('shop', [own, hook, ...maps(3)]);
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop`);
    await tab.press('Delete');
    await tab.sees(`Namespace/${own.metadata.name} is deleted. Everything in it goes too`);
    expect(await tab.dialog.locator('.fold strong').first().innerText()).toBe('ConfigMap/farewell');
  });

  test('a deletion is refused where more would go than it has shown', async () => {
    await site.compose('shop', [map('web')]);
    await world.api.ok('POST', `${site.C('shop')}/pause`, { reason: 'not yet' });
    await world.api.ok('PUT', site.C('shop'), { namespace: site.namespace, manifests: [map('web'), map('late')] });
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop`);
    await tab.press('Delete');
    await tab.sees('1 to prune');
    await world.api.ok('POST', `${site.C('shop')}/resume`);
    await world.api.condition(site.C('shop'), 'Applied', 'True');
    await tab.fill('Type shop to confirm', 'shop');
    await tab.press('Delete, and prune 1 object');
    await tab.sees('More would go than was shown');
    expect((await world.api.ok('GET', site.C('shop'))).deletion).toBeUndefined();
    await tab.confirm('Cancel');
    await tab.press('Delete');
    await tab.fill('Type shop to confirm', 'shop');
    await tab.confirm('Delete, and prune 2 objects');
    await becomes('late', undefined);
  });

  test.each(['an apply', 'a rollback'])(
    '%s is refused where it would prune what has come since its plan',
    async (action) => {
      await site.compose('shop', [map('web')]);
      await world.api.ok('POST', `${site.C('shop')}/pause`, { reason: 'not yet' });
      await world.api.ok('PUT', site.C('shop'), { namespace: site.namespace, manifests: [map('web'), map('late')] });
      const isApply = action === 'an apply';
      const tab = await openTab(world.api, `${site.home}/w/prod/c/shop${isApply ? '/apply' : '?tab=revisions'}`);
      if (isApply) await tab.fill('YAML', yamlOf(map('web')));
      await tab.press(isApply ? 'Plan' : 'Roll back to revision 1');
      await tab.sees('1 unchanged');
      const send = tab.page.getByRole('button', { name: isApply ? /^Apply/ : /^Roll back($|,)/ });
      expect(await send.innerText()).not.toContain('prune');
      await world.api.ok('POST', `${site.C('shop')}/resume`);
      await world.api.condition(site.C('shop'), 'Applied', 'True');
      await send.click();
      await tab.sees('More would go than was shown');

      // Neither a second click gets past that, nor leaving while it looks again.
      let answer!: () => void;
      const held = new Promise<void>((resolve) => (answer = resolve));
      await tab.page.route(/\/plan\?/, (route) => held.then(() => route.continue()));
      await Promise.all([tab.page.waitForRequest(/\/plan\?/), send.click()]);
      if (isApply) {
        await tab.page.locator('form[inert] textarea').waitFor();
        await tab.follow('shop');
      } else await tab.confirm('Close');
      answer();
      await tab.sees('That has failed: More would go than was shown');
      expect((await world.api.ok('GET', site.C('shop'))).generation).toBe(2);
    },
  );

  test.each([
    ['an apply', '/apply', /^Apply/],
    ['a rollback', '?tab=revisions', /^Roll back$/],
    ['a deletion', '', /^Delete, and prune/],
  ])('%s is refused where a child comes between its last plan and its write', async (action, view, name) => {
    await site.compose('shop', [map('web')]);
    await world.api.ok('POST', `${site.C('shop')}/pause`, { reason: 'not yet' });
    await world.api.ok('PUT', site.C('shop'), { namespace: site.namespace, manifests: [map('web'), map('late')] });
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop${view}`);
    if (action === 'an apply') await tab.fill('YAML', yamlOf(map('web')));
    await tab.press({ 'an apply': 'Plan', 'a rollback': 'Roll back to revision 1' }[action] ?? 'Delete');
    if (action === 'a deletion') await tab.fill('Type shop to confirm', 'shop');
    await tab.sees(/1 unchanged|1 to prune/);
    await tab.page.route(/\/plan(\?|$)/, async (route) => {
      const response = await route.fetch();
      await world.api.ok('POST', `${site.C('shop')}/resume`);
      await world.api.condition(site.C('shop'), 'Applied', 'True');
      await route.fulfill({ response });
    });
    await tab.page.getByRole('button', { name }).click();
    await tab.sees('It has changed just now, so nothing was done');
    const { generation, deletion } = await world.api.ok('GET', site.C('shop'));
    expect([generation, deletion]).toEqual([2, undefined]);
  });

  test('of an edit with more paths than an override holds, some are chosen', async () => {
    const data = (value: string) => Object.fromEntries(Array.from({ length: 250 }, (_, i) => [`key${i}`, value]));
    await site.compose('shop', [map('web', data('old'))], { mode: 'report' });
    await site.edit('web', data('new'));
    const tab = await openTab(world.api, `${site.home}/drift`);
    await tab.follow('ConfigMap/web');
    await tab.press('Accept');
    await tab.fill('Only paths that contain', 'key24');
    await tab.dialog.getByRole('checkbox', { name: /key240/ }).uncheck();
    await tab.fill('Only paths that contain', 'key1');
    await tab.fill('Only paths that contain', 'key24');
    await tab.fill('Reason', 'these are right');
    await tab.confirm('Accept');
    await tab.sees('10 of its 250 changes are accepted');
    const accepted = await world.api.list(`${site.C('shop')}/accepted`);
    expect(accepted.map(({ path }) => path)).toEqual(Array(10).fill(expect.stringMatching(/^.data.key24[1-9]?$/)));
  });

  test('an edit of a deleted composition changes no other of that name', async () => {
    await site.compose('shop', [map('web')]);
    await site.edit('web', { a: '2' });
    const id = await eventually(async () => (await world.api.list(`${site.T}/drift?state=reverted`))[0].id);
    await world.api.ok('DELETE', site.C('shop'));
    await eventually(async () => expect((await world.api.send('GET', site.C('shop'))).status).toBe(404));
    await site.compose('shop', [map('other')]);
    const tab = await openTab(world.api, `${site.home}/drift/${id}`);
    for (const name of ['Accept', 'Allow'])
      await eventually(async () => expect(await whyDisabled(tab, name)).toBe('Its composition is gone.'));
  });

  test("a fleet's member is read-only, its large prune is confirmed by name, and the fleet rolls back", async () => {
    const { api } = world;
    const pages = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
    const fleetWith = (own: string[]) => ({
      selector: {},
      composition: { namespace: site.namespace, blueprint: { name: 'site' }, values: { pages: own } },
      perWorkspace: [{ selector: { matchLabels: { size: 'large' } }, values: { pages } }],
    });
    await api.ok('PATCH', site.W, { labels: { size: 'large' } });
    await api.ok('PUT', `${site.T}/blueprints/site`, definition());
    await api.ok('PUT', `${site.T}/fleets/base`, fleetWith(['a']));
    await becomes('g', { a: '1' });
    await api.condition(site.C('base'), 'Applied', 'True');
    await api.ok('PATCH', site.W, { labels: { size: null } });

    const tab = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/base`);
    expect(await whyDisabled(tab, 'Apply YAML')).toMatch(/^The fleet base writes/);
    await tab.press('Confirm the prune');
    await tab.sees('This prunes 6 objects');
    const named = await tab.dialog.getByRole('listitem').allInnerTexts();
    expect(named).toEqual(pages.slice(1).map((page) => `ConfigMap/${page} in ${site.namespace}`));
    expect(await site.live('g')).toBeDefined();
    await tab.confirm('Prune them');
    await becomes('g', undefined);

    await api.ok('PUT', `${site.T}/fleets/base`, fleetWith(['a', 'z']));
    await becomes('z', { a: '1' });
    await tab.page.goto(`${site.home}/fleets/base`);
    await tab.press('Roll back to revision 1');
    await tab.sees('ConfigMap/z', tab.dialog);
    await tab.confirm('Roll back, and prune 1 object');
    await becomes('z', undefined);
  });

  test("a fleet's rollback is refused where it would prune other objects in a member that has joined since its plan", async () => {
    const { api, account } = world;
    const F = `${site.T}/fleets/base`;
    // The workspaces share a cluster, so each has pages of its own.
    const fleetWith = (...pages: string[]) => ({
      selector: {},
      composition: { namespace: site.namespace, blueprint: { name: 'site' }, values: { pages } },
      perWorkspace: [{ selector: { matchLabels: { new: 'yes' } }, values: { pages: pages.map((page) => page + 2) } }],
    });
    const completes = (page: string) =>
      eventually(async () => {
        expect(await site.live(page)).toBeDefined();
        expect((await api.ok('GET', F)).status.state).toBe('complete');
      });
    const blueprint = definition();
    blueprint.spec.resources = blueprint.spec.resources.filter(({ id }) => id === 'pages');
    await api.ok('PUT', `${site.T}/blueprints/site`, blueprint);
    await api.ok('PUT', F, fleetWith('a'));
    await api.ok('PUT', F, fleetWith('a', 'z'));
    await completes('z');
    const tab = await openTab(api, `${site.home}/fleets/base`);
    await tab.press('Roll back to revision 1');
    await tab.sees('ConfigMap/z', tab.dialog);

    await api.register(site.name, 'new', account.kubeconfig(), { labels: { new: 'yes' } });
    await completes('z2');
    await tab.button('Roll back, and prune 1 object', tab.dialog).click();
    await tab.sees('More would go than was shown');
    expect((await api.ok('GET', F)).generation).toBe(2);

    // The same name in another member is no surprise.
    await tab.page.route(/\/plan$/, async (route) => {
      const json = JSON.parse((await (await route.fetch()).text()).replaceAll('"z2"', '"z"'));
      await route.fulfill({ json });
    });
    await tab.confirm('Roll back, and prune 1 object');
    expect((await api.ok('GET', F)).generation).toBe(3);
  });

  test('a caller for some namespaces pauses its composition, and not the workspace', async () => {
    await site.compose('shop', [map('web')]);
    const team = await openTab(await site.issue('editor', { namespaces: [site.namespace] }), `${site.home}/w/prod`);
    expect(await whyDisabled(team, 'Pause')).toBe(
      'This needs the role editor for all namespaces, and yours is limited.',
    );

    const owner = await openTab(await site.issue('owner'), `${site.home}/w/prod`);
    await owner.press('Pause');
    await owner.fill('Reason', 'upgrade');
    await owner.confirm('Pause');
    await team.follow('shop');
    await team.sees(/Workspace prod is paused until .*: upgrade/);
    expect(await team.button('Pause').isEnabled()).toBe(true);
    await owner.press('Resume');
    await owner.confirm('Resume');
    await team.sees('Revision 1 is applied');
  });

  test('a subscription is created, tested, tried again and deleted', async () => {
    const receiver = await startReceiver(410);
    await site.compose('shop', [map('web')]);
    const tab = await openTab(await site.issue('owner'), `${site.home}/settings?tab=subscriptions`);
    await tab.press('Create a subscription');
    await tab.fill('Name', 'hook');
    await tab.fill('URL', receiver.url);
    await tab.fill('Filters', 'workspace=prod\nworkspace=stage');
    await tab.button('Create', tab.dialog).click();
    receiver.secret = await tab.page.locator('.secret').innerText();
    await tab.confirm('Done');
    await tab.sees('What needs a person with workspace=prod or stage');
    await tab.press('Test hook');
    await tab.sees('the receiver of hook answers 410');
    await site.edit('web', { a: '2' });
    await tab.sees('disabled');
    receiver.answering = 200;
    await tab.press('Retry hook');
    await eventually(() => expect(receiver.entries().map(({ type }) => type)).toEqual(['drift.reverted']));
    expect(new Set(receiver.calls.map(({ path }) => path)).size).toBe(1);
    await tab.sees('active');
    await tab.press('Delete hook');
    await tab.confirm('Delete');
    await tab.sees('There is no subscription yet');
  });

  test('tokens, grants and workspaces are added and removed, and none replaces one that exists', async () => {
    const { api } = world;
    await site.compose('shop', [map('web')]);
    const tab = await openTab(await site.issue('owner'), `${site.home}/settings?tab=tokens`);
    await tab.press('Create a token');
    await tab.fill('Name', 'ci');
    await tab.page.getByLabel('Role').selectOption('editor');
    await tab.fill('Namespaces', 'shop, bank');
    await tab.button('Create', tab.dialog).click();
    const made = api.withToken(await tab.page.locator('.secret').innerText());
    expect((await made.ok('GET', '/v1/whoami')).access).toEqual([
      { tenant: site.name, role: 'editor', namespaces: expect.arrayContaining(['shop', 'bank']) },
    ]);
    await tab.confirm('Done');
    await tab.press('Revoke ci');
    await tab.confirm('Revoke');
    expect((await made.send('GET', '/v1/whoami')).status).toBe(401);

    await tab.follow('Grants');
    for (const claims of ['groups=shop\ngroups=bank\nid=0123', 'groups=*']) {
      await tab.press('Create a grant');
      await tab.fill('Name', 'people');
      await tab.fill('Claims', claims);
      if (claims !== 'groups=*') await tab.confirm('Create');
    }
    await tab.button('Create', tab.dialog).click();
    await tab.sees('There is a grant people already.');
    await tab.confirm('Cancel');
    expect((await api.ok('GET', `${site.T}/grants/people`)).match).toEqual({ groups: ['shop', 'bank'], id: '0123' });
    await tab.press('Delete people');
    await tab.confirm('Delete');
    expect(await api.list(`${site.T}/grants`)).toEqual([]);

    await tab.follow('Workspaces');
    await tab.press('Register a workspace');
    await tab.fill('Name', 'prod');
    await tab.fill('Kubeconfig', world.account.kubeconfig());
    await tab.button('Register', tab.dialog).click();
    await tab.sees('There is a workspace prod already.');
    await tab.confirm('Cancel');
    await tab.press('Remove prod');
    await tab.sees('shop', tab.dialog);
    await tab.dialog.getByRole('checkbox').check();
    await tab.fill('Type prod to confirm', 'prod');
    await site.compose('newcomer', [map('new')]);
    await tab.button('Remove', tab.dialog).click();
    await tab.sees('More would go than was shown');
    await tab.confirm('Cancel');
    await tab.press('Remove prod');
    await tab.sees('newcomer', tab.dialog);
    await tab.dialog.getByRole('checkbox').check();
    await tab.fill('Type prod to confirm', 'prod');
    await tab.confirm('Remove');
    await tab.sees('There is no workspace yet');
    expect(await site.live('web')).toEqual({ a: '1' });
  });
});
