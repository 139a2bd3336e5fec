// Every view, full and empty, on a desk and on a phone.
import { definition, map, maps, startApi } from '../api/fixtures';
import { startReceiver } from '../notifications/receiver';
import { eventually, startWorld, type World } from '../support';
import { newSite, type Site } from './site';
import { describeInChromium, openTab, PHONE } from './tab';

const MARKUP = '<img src=x id=injected>';
const LONG_NAME = 'long'.repeat(15);
const lines = (changed: string) => Array.from({ length: 200 }, (_, i) => `line ${i === 100 ? changed : i}\n`).join('');

describeInChromium('the views', () => {
  let world: World;
  let site: Site;
  let record: string;

  beforeAll(async () => {
    world = await startWorld();
    site = await newSite(world);
    const { api } = world;
    const { T, C, namespace } = site;
    await site.compose('shop', [map('settings', { text: lines('old') })], { source: 'https://git.example/shop/1' });
    await site.compose('shop', [map('settings', { text: lines('new') })], { source: 'javascript:alert(1)' });
    await site.compose(LONG_NAME, maps(120));
    await api.ok('PUT', C('broken'), { namespace, manifests: [{ ...map('typo'), dta: {} }] });
    await api.ok('PUT', `${T}/fleets/base`, { selector: {}, composition: { namespace, manifests: [map('base')] } });
    await api.ok('PUT', `${T}/blueprints/site`, definition());
    await api.ok('PUT', `${T}/grants/people`, { role: 'viewer', match: { groups: MARKUP } });
    await api.ok('POST', `${C(LONG_NAME)}/pause`, { reason: MARKUP });
    await site.issue('viewer');
    const { url } = await startReceiver(410);
    await api.ok('PUT', `${T}/subscriptions/${LONG_NAME}`, { url, filter: { manager: [MARKUP, 'kubectl-edit'] } });
    await site.edit('settings', { text: lines(MARKUP) });
    record = await eventually(async () => (await api.list(`${T}/drift?state=reverted`))[0].id);
    await api.condition(C('broken'), 'Stalled', 'True');
  });

  test.each([
    ['wide and light', {}],
    ['narrow and dark', PHONE],
  ])('%s, each shows its subject, passes axe and fits', async (_, screen) => {
    const tab = await openTab(world.api, site.home, screen);
    const views: [path: string, text: string | RegExp, dialog?: string][] = [
      ['', '1 edit in the last 24 hours'],
      ['/compositions', LONG_NAME],
      ['/w/prod', 'Credential expires', 'Pause'],
      ['/w/prod/c/broken', /Revision 1 is stalled: ConfigMap\/typo: .dta: field not declared/, 'Delete'],
      [`/w/prod/c/${LONG_NAME}`, MARKUP],
      ['/w/prod/c/shop?tab=revisions&from=1&to=2', 'line new', 'Roll back to revision 1'],
      ['/w/prod/c/shop?tab=timeline', 'Edit reverted'],
      ['/w/prod/c/shop?tab=conditions', 'ChildEditReverted'],
      ['/w/prod/c/shop/apply', 'Or a file'],
      ['/drift', 'kubectl-edit'],
      [`/drift/${record}`, `line ${MARKUP}`, 'Accept'],
      ['/history', 'Edit reverted', 'Verify the chain'],
      ['/fleets', '1 of 1 member ready'],
      ['/fleets/base', 'prod'],
      ['/blueprints', 'admin'],
      ['/blueprints/site', 'Version 1'],
      ['/settings', 'https://127.0.0.1', 'Register a workspace'],
      ['/settings?tab=tokens', 'all workspaces', 'Create a token'],
      ['/settings?tab=grants', `groups=${MARKUP}`, 'Create a grant'],
      ['/settings?tab=subscriptions', 'answers 410', 'Create a subscription'],
    ];
    for (const [path, text, dialog] of views) {
      await tab.go(site.home + path);
      await tab.sees(text);
      await tab.checkSound();
      if (!dialog) continue;
      await tab.press(dialog);
      await tab.checkSound();
    }
  });

  test('the overview has the worst first, and only an https source is a link', async () => {
    const tab = await openTab(world.api, site.home);
    await tab.sees('broken');
    expect((await tab.names('What needs attention')).map((cell) => cell.split('\n')[0])).toEqual(['broken', LONG_NAME]);
    await tab.page.goto(`${site.home}/w/prod/c/shop?tab=revisions`);
    await tab.sees('git.example');
    const table = tab.page.getByRole('table', { name: 'revisions' });
    await tab.sees('javascript:alert(1)', table);
    const outward = await table.locator('a:not([href^="/"])').all();
    expect(await Promise.all(outward.map((link) => link.getAttribute('href')))).toEqual(['https://git.example/shop/1']);
  });

  test('a diff marks what it leaves out, and shows that on request without drawing it all', async () => {
    const tab = await openTab(world.api, `${site.home}/drift/${record}`);
    await tab.sees('line new');
    expect(await tab.page.locator('.diff-gap').allInnerTexts()).toEqual([
      '⋯ 97 unchanged lines',
      '⋯ 96 unchanged lines',
    ]);
    await tab.text('97 unchanged lines').click();
    await tab.sees(/^line 0$/);
    expect(await tab.page.locator('.diff-line').count()).toBeLessThan(60);
    await tab.page.getByRole('group', { name: '201 lines' }).press('End');
    await tab.sees('line 199');
  });

  test('two revisions of a file with 20,000 lines are compared line by line', async () => {
    const own = await newSite(world);
    const text = (value: string) =>
      Array.from({ length: 20_000 }, (_, i) => `a-rather-long-setting-${i} = ${i === 15_000 ? value : 'same'}\n`).join(
        '',
      );
    for (const value of ['old', 'new']) await own.compose('big', [map('big', { text: text(value) })]);
    const tab = await openTab(world.api, `${own.home}/w/prod/c/big?tab=revisions&from=1&to=2`);
    await tab.sees('14,997 unchanged lines');
    const changed = await tab.page.locator('.removed .diff-text, .added .diff-text').allInnerTexts();
    expect(changed).toEqual(['a-rather-long-setting-15000 = old', 'a-rather-long-setting-15000 = new']);
    await tab.text('4,996 unchanged lines').click();
    await tab.sees('a-rather-long-setting-15005 = same');
  });

  test('filters and pages are addresses, which survive a reload and the back button', async () => {
    const tab = await openTab(world.api, `${site.home}/compositions`);
    const shows = (names: string[]) =>
      eventually(async () =>
        expect((await tab.names('compositions')).map((cell) => cell.split('\n')[0])).toEqual(names),
      );
    await tab.press('ready');
    await shows(['base', 'shop']);
    await tab.fill('Search by name', 'sho');
    await shows(['shop']);
    await tab.page.reload();
    await shows(['shop']);
    await tab.page.goBack();
    await shows(['base', 'shop']);
    expect(await tab.page.getByLabel('Search by name').inputValue()).toBe('');

    const all = (await world.api.list(`${site.C(LONG_NAME)}/children`)).map(({ name }) => `ConfigMap/${name}`);
    const showsFrom = (start: number) =>
      eventually(async () => expect(await tab.names('children')).toEqual(all.slice(start, start + 50)));
    await tab.page.goto(`${site.home}/w/prod/c/${LONG_NAME}`);
    await showsFrom(0);
    await tab.follow('Next');
    await showsFrom(50);
    await tab.follow('Next');
    await showsFrom(100);
    await tab.follow('Previous');
    await showsFrom(50);
    await tab.page.reload();
    await showsFrom(50);
  });

  test('the history is searched, exported as it is filtered, and verified', async () => {
    const tab = await openTab(world.api, `${site.home}/history`);
    await tab.page.getByLabel('Filter by').selectOption('Manager');
    await tab.fill('Manager', 'kubectl-edit');
    await tab.press('Filter');
    await eventually(async () =>
      expect(await tab.page.locator('.entry-type').allInnerTexts()).toEqual(['Edit reverted', 'Edited']),
    );
    const [download] = await Promise.all([tab.page.waitForEvent('download'), tab.follow('Export NDJSON')]);
    const exported = (await (await download.createReadStream()).toArray()).join('').trim().split('\n');
    expect(exported.map((line) => JSON.parse(line))).toEqual(
      await world.api.list(`${site.T}/history?manager=kubectl-edit`),
    );

    await tab.press('Verify the chain');
    await tab.sees('The chain is intact');
    await tab.fill('A head that you kept', `1:${'0'.repeat(64)}`);
    await tab.press('Check against it');
    await tab.sees('The chain is broken');
  });

  test('an address that names nothing, or has a bad filter, says so', async () => {
    const tab = await openTab(world.api, site.home);
    for (const [path, text] of Object.entries({
      '/t/nobody': 'There is no such tenant',
      [`${site.home}/nothing`]: 'There is no such page',
      [`${site.home}/w/prod/c/none`]: 'There is no such composition',
      [`${site.home}/drift/none`]: 'There is no such drift record',
      [`${site.home}/history?since=yesterday`]: /since.*RFC 3339/,
    })) {
      await tab.go(path);
      await tab.sees(text);
    }
  });

  test('the keyboard reaches an action, and gets its focus back from the dialog', async () => {
    const tab = await openTab(world.api, `${site.home}/w/prod/c/shop`);
    await tab.sees('ConfigMap/settings');
    const focused = () =>
      tab.page.evaluate('document.activeElement.labels?.[0]?.innerText ?? document.activeElement.innerText');
    for (const key of ['Tab', 'Enter', 'Tab', 'Tab', 'Tab', 'Tab']) await tab.page.keyboard.press(key);
    expect(await focused()).toBe('Pause');
    await tab.page.keyboard.press('Enter');
    await eventually(async () => expect(await focused()).toBe('Reason'));
    await tab.page.keyboard.press('Escape');
    await eventually(async () => expect(await focused()).toBe('Pause'));
  });

  test('the first page loads at most 250 kB of script, from its own host, and neither the chart nor the diff', async () => {
    const tab = await openTab(world.api, `${site.home}/compositions`);
    await tab.sees('shop');
    const loaded: { name: string; encodedBodySize: number }[] = await tab.page.evaluate(
      'performance.getEntriesByType("resource").map((entry) => entry.toJSON())',
    );
    const scripts = loaded.filter(({ name }) => name.endsWith('.js'));
    expect(loaded.filter(({ name }) => !name.startsWith(`${world.api.url}/`))).toEqual([]);
    expect(scripts.filter(({ name }) => /chart|diff|worker/.test(name))).toEqual([]);
    const bytes = scripts.reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0);
    expect(bytes).toBeGreaterThan(50_000);
    expect(bytes).toBeLessThanOrEqual(250_000);
  });

  test('an empty installation leads from its first tenant to its first composition', async () => {
    const empty = await startApi();
    const tab = await openTab(empty.api.withToken(), '/', PHONE);
    await tab.checkSound();
    await tab.signIn('wrong');
    await tab.sees('This token is wrong, expired or revoked.');
    await tab.signIn(` ${empty.api.token} `);
    await tab.sees('There is no tenant yet');
    await tab.checkSound();
    await tab.press('Create a tenant');
    await tab.fill('Name', 'first');
    await tab.confirm('Create');
    await tab.sees('There is no workspace yet');
    await tab.checkSound();

    for (const [path, text] of Object.entries({
      drift: 'No edit is on record',
      fleets: 'There is no fleet',
      blueprints: 'There is no blueprint',
      'settings?tab=tokens': 'There is no token yet',
      compositions: 'There is no workspace yet',
    })) {
      await tab.go(`/t/first/${path}`);
      await tab.sees(text);
    }
    await tab.follow('Register a workspace');
    await tab.press('Register a workspace');
    await tab.fill('Name', 'prod');
    const buffer = Buffer.from(`\ufeff${empty.kubeconfig}\r\n`, 'utf16le');
    await tab.page.getByLabel('Or a file').setInputFiles({ name: 'config', mimeType: 'text/plain', buffer });
    await eventually(async () =>
      expect(await tab.page.getByLabel('Kubeconfig').inputValue()).toContain('current-context'),
    );
    await tab.fill('Labels', 'tier=prod\nregion=eu');
    await tab.confirm('Register');
    expect((await empty.api.ok('GET', '/v1/tenants/first/workspaces/prod')).labels).toEqual({
      tier: 'prod',
      region: 'eu',
    });

    await tab.page.goto('/');
    await tab.follow('Apply YAML to prod');
    await tab.sees('New composition');
  });
});
