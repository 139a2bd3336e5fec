// An open tab, while the service and the session come and go.
import type { Request } from 'playwright-core';
import { startProvider } from '../access/provider';
import { map, maps, startApi } from '../api/fixtures';
import { eventually, startReplica, startWorld, type World } from '../support';
import { newSite, type Site } from './site';
import { describeInChromium, openTab, type Tab } from './tab';

const isStream = (request: Request) => request.url().endsWith('/history/stream');

/** A browser without a screen shows all of its tabs. */
function setVisibility({ page }: Tab, state: 'hidden' | 'visible') {
  return page.evaluate(`Object.defineProperty(document, 'visibilityState', { value: '${state}', configurable: true });
    document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))`);
}

describeInChromium('an open tab', () => {
  let world: World;
  let site: Site;
  beforeAll(async () => void (world = await startWorld({ settings: { PLUMBLINE_MAX_STREAMS: '1' } })));
  beforeEach(async () => {
    site = await newSite(world);
    await site.compose('shop', [map('web'), map('db')]);
  });

  test('eight tabs share one stream, which leaves room for a plan, passes on, and closes once all are hidden', async () => {
    const first = await openTab(await site.issue('viewer'), `${site.home}/drift`);
    const context = first.page.context();
    const open = new Set<Request>();
    context.on('request', (request) => isStream(request) && open.add(request));
    context.on('requestfailed', (request) => open.delete(request));
    await first.page.reload();
    await first.sees(/^ ?Live$/);
    const others: Tab[] = [];
    for (let count = 1; count < 8; count++) others.push(await first.another(`${site.home}/drift`));
    const last = others.at(-1)!;
    await last.sees(/^ ?Live$/);
    await site.edit('web', { a: '2' });
    await last.sees('ConfigMap/web');
    expect(open.size).toBe(1);
    expect((await world.api.send('POST', `${site.C('shop')}/plan`, { manifests: [map('web')] })).status).toBe(200);

    for (const tab of [...others, first]) await setVisibility(tab, 'hidden');
    await eventually(() => expect(open.size).toBe(0));
    await site.edit('db', { a: '2' });
    await setVisibility(last, 'visible');
    await last.sees('ConfigMap/db');
    await last.sees(/^ ?Live$/);
    expect(open.size).toBe(1);
  });

  test('beyond the limit of streams, a tab says that it is not live', async () => {
    await (await openTab(await site.issue('viewer'), site.home)).sees(/^ ?Live$/);
    const tab = await openTab(await site.issue('editor'), site.home);
    await tab.sees('Live updates are down');
    await tab.sees('Nothing needs you.');
  });

  test("a tenant's low request rate slows the overview, and does not break it", async () => {
    await world.api.ok('PUT', site.T, { limits: { requestsPerSecond: 2 } });
    const tab = await openTab(await site.issue('viewer'), site.home);
    await tab.sees('Nothing needs you.');
    await tab.sees('No edit is on record');
  });

  test('an entry that is being read stays, however many come after it', async () => {
    const tab = await openTab(world.api, `${site.home}/history`);
    await tab.text('Composition created').click();
    await tab.sees('composition.created');
    await site.compose('many', maps(60));
    await tab.sees('Newer entries show once');
    await tab.text('Composition created').click();
    await tab.sees('ConfigMap/m5');
  });

  test('a tab follows a sign-in of someone else in another', async () => {
    const tab = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/shop`);
    await tab.press('Pause');
    await tab.another(`/#token=${(await site.issue('viewer')).token}`);
    await tab.sees('You are a viewer here');
    expect(await tab.dialog.count()).toBe(0);
  });

  test('a session that ends shows nothing more, and a sign-in goes on with the same view and its draft', async () => {
    const editor = await site.issue('editor');
    const address = `${site.home}/w/prod/c/shop/apply`;
    const tab = await openTab(editor, address);
    expect(new URL(tab.page.url()).hash).toBe('');
    await tab.fill('YAML', 'half: written');
    await tab.fill('Namespace', 'bank');
    await world.api.ok('DELETE', `${site.T}/tokens/${editor.id}`);
    await tab.sees('Your session has ended');
    expect(await tab.text('shop').count()).toBe(0);

    await tab.signIn((await site.issue('editor')).token!);
    expect(await tab.page.getByLabel('YAML', { exact: true }).inputValue()).toBe('half: written');
    expect(await tab.page.getByLabel('Namespace', { exact: true }).inputValue()).toBe('bank');
    expect(new URL(tab.page.url()).pathname).toBe(address);
    expect(await tab.page.evaluate('[document.cookie, localStorage.length, sessionStorage.length]')).toEqual([
      '',
      0,
      0,
    ]);

    const other = await tab.another(site.home);
    await other.press('Sign out');
    await other.sees('Sign in to Plumbline');
    await tab.sees('Your session has ended');
  });

  test('a person signs in at the provider, and comes back to the address that they had opened', async () => {
    const provider = await startProvider();
    const installation = await startApi(provider.settings);
    provider.allow(installation.api.url);
    const { name, T } = await installation.newTenant();
    await installation.api.ok('PUT', `${T}/grants/shop`, { role: 'viewer', match: { groups: 'shop' } });
    const tab = await openTab(installation.api.withToken(), `/t/${name}/history?type=grant.created`);
    await tab.follow('Sign in with your provider');
    await tab.page.locator('[name=login]').fill('developer');
    await tab.page.locator('[name=password]').fill('any');
    await tab.press('Sign-in');
    await tab.press('Continue');
    await tab.sees('user:developer@example.test');
    await tab.sees('Grant created');
    expect(new URL(tab.page.url()).search).toBe('?type=grant.created');
  });

  test('while the service is away it says that it is stale, and then it catches up by itself', async () => {
    const tab = await openTab(await site.issue('editor'), `${site.home}/w/prod/c/shop?tab=drift`);
    await tab.sees('No edit is on record');
    await tab.sees(/^ ?Live$/);
    await world.replica.stop();
    await tab.sees('This page is stale');
    await tab.sees('Revision 1 is applied');
    await tab.press('Pause');
    await tab.fill('Reason', 'typed during the outage');
    await tab.button('Pause', tab.dialog).click();
    await tab.sees('The service does not answer');
    await site.edit('web', { a: 'meanwhile' });

    await startReplica(world.replica.settings);
    await tab.sees('"meanwhile"');
    await tab.sees(/^ ?Live$/);
    await tab.confirm('Pause');
    await tab.sees('typed during the outage');
    expect(await tab.text('This page is stale').count()).toBe(0);
  });
});
