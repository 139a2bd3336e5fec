// The console in Chromium: what its first page loads, and the longest task of its main thread, at one size and at ten times that.
import type { Browser, Page } from 'playwright-core';
import type { Api } from '../../test/support';
import { findChromium, launchChromium, NO_CHROMIUM } from '../../test/support/chromium';
import { declare, pathOf, type Manifest } from '../rig/objects';
import { fillOverview } from '../rig/overview-rows';
import { median, range, takeTurns } from '../rig/sampling';
import { startService } from '../rig/service';
import { startStage, startStores, submit, TENANT, untilApplied, type Stage } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, LINEAR, type Figure, type Run } from '../scenario';

const HOME = '/t/bench';
const TASK_BOUND_MS = 200;
const SCRIPT_BOUND_KB = 250;

/** What a person does, from the load of a page on. */
type Visit = (page: Page) => Promise<unknown>;

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  dur?: number;
  args?: { name?: string };
}

async function signedIn(browser: Browser, { url, token }: Api): Promise<Page> {
  const page = await (await browser.newContext({ baseURL: url })).newPage();
  page.setDefaultTimeout(300_000);
  await page.goto(`${HOME}#token=${token}`);
  await page.getByText('Needs attention').waitFor();
  return page;
}

/** From Chromium's own trace, since a page is told of no task below 50 ms. The driver's look-ups in the page count too. */
async function longestTask(browser: Browser, page: Page, visit: Visit): Promise<number> {
  await browser.startTracing(page, { categories: ['toplevel'] });
  await visit(page);
  await page.evaluate('new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))');
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString()) as { traceEvents: TraceEvent[] };
  const threadOf = ({ pid, tid }: TraceEvent): string => `${pid}/${tid}`;
  const mainThreads = new Set(traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(threadOf));
  const tasks = traceEvents.filter((event) => event.name.endsWith('RunTask') && mainThreads.has(threadOf(event)));
  if (!tasks.length) throw new Error("the trace has no task of a page's main thread");
  return tasks.reduce((longest, { dur = 0 }) => Math.max(longest, dur), 0) / 1000;
}

const shows = (page: Page, text: string | RegExp): Promise<void> =>
  page.locator('main').getByText(text).first().waitFor();
const press = (page: Page, name: string): Promise<void> =>
  page.locator('button, a.button').filter({ hasText: name }).last().click();

/** Does something that makes the list load, and waits until it has. */
async function reloading(page: Page, part: string, act: () => Promise<unknown>): Promise<void> {
  await Promise.all([page.waitForResponse((response) => response.url().includes(part)), act()]);
  await page.locator('.list[aria-busy=false] table').last().waitFor();
}

async function browse(page: Page, search: string): Promise<void> {
  await page.locator('.list table').last().waitFor();
  if (await page.locator('.pager').count()) await reloading(page, 'pageToken', () => press(page, 'Next'));
  await reloading(page, 'q=', () => page.locator('[type=search]').fill(search));
}

const visitLists: Visit = async (page) => {
  await page.goto(HOME);
  await page.locator('canvas').waitFor();
  await reloading(page, '/compositions', () => page.locator('nav a').getByText('Compositions').click());
  await browse(page, 'app-1');
  await reloading(page, '/drift', () => page.locator('nav a').getByText('Drift').click());
};

async function withCompositions(run: Run, size: number): Promise<Api> {
  const settings = await startStores();
  const { api } = await startService(run, settings, { role: 'api' });
  await api.ok('PUT', TENANT, {});
  await fillOverview(settings.PLUMBLINE_DATABASE_URL!, size);
  return api;
}

const addressOf = ([first]: Manifest[]): string => `${HOME}/w/local/c/${first!.metadata.name}`;

async function visitsOfChildren(
  { cluster, service }: Stage,
  workspace: string,
  size: number,
): Promise<Record<string, Visit>> {
  const children = await declare(cluster, size);
  await untilApplied(service.api, [await submit(service.api, workspace, children)]);
  const buffer = Buffer.from(
    children.map((one) => JSON.stringify({ ...one, data: { setting: 'new' } })).join('\n---\n'),
  );
  return {
    async 'children, while a tenth are edited'(page) {
      await page.goto(addressOf(children));
      await browse(page, '-1');
      for (const child of children.slice(0, size / 10))
        await cluster.ok('PATCH', pathOf(child), { data: { setting: 'edited' } });
      await press(page, 'Delete');
      await shows(page, `${count(size)} to prune`);
    },
    async 'children in a plan'(page) {
      await page.goto(`${addressOf(children)}/apply`);
      await page.locator('[type=file]').setInputFiles({ name: 'all.yaml', mimeType: 'text/yaml', buffer });
      await press(page, 'Plan');
      await shows(page, `${count(size)} to update`);
    },
  };
}

async function visitOfDiff({ cluster, service }: Stage, workspace: string, size: number): Promise<Visit> {
  const [map] = await declare(cluster, 1);
  for (const value of ['old', 'new']) {
    const text = range(size).map((line) => `setting-${line} = ${line % 100 === 50 ? value : 'same'}\n`);
    await untilApplied(service.api, [
      await submit(service.api, workspace, [{ ...map!, data: { file: text.join('') } }]),
    ]);
  }
  return async (page) => {
    await page.goto(`${addressOf([map!])}?tab=revisions&from=1&to=2`);
    await page.locator('.diff-gap').first().click();
    await shows(page, 'setting-0 = same');
    await page.locator('.diff-scroller').press('End');
    await shows(page, `setting-${size - 1} = same`);
  };
}

export async function* consoleInChromium(run: Run): AsyncIterable<Figure> {
  if (!findChromium()) return run.progress(`skipped. ${NO_CHROMIUM}`);
  const browser = await launchChromium();
  const { compositions, children, diffLines, consoleRounds } = run.scale;

  async function* compare(
    what: string,
    size: number,
    small: [Page, Visit],
    large: [Page, Visit],
  ): AsyncIterable<Figure> {
    run.progress(what);
    const samples = await takeTurns(consoleRounds, {
      small: () => longestTask(browser, ...small),
      large: () => longestTask(browser, ...large),
    });
    const [name, value] = [`Longest task with ${count(size)} ${what}`, median(samples.large)];
    yield { name, value, unit: 'ms', bound: TASK_BOUND_MS };
    yield {
      name: 'The same',
      value,
      unit: 'ms',
      against: { name: count(size / GROWTH), value: median(samples.small) },
      ...LINEAR,
    };
  }

  const few = await signedIn(browser, await withCompositions(run, compositions));
  const many = await signedIn(browser, await withCompositions(run, compositions * GROWTH));
  await few.locator('canvas').waitFor();
  const loaded = await few.evaluate<{ name: string; encodedBodySize: number }[]>(
    'performance.getEntriesByType("resource").map((one) => one.toJSON())',
  );
  const bytes = loaded.filter(({ name }) => name.endsWith('.js')).reduce((sum, one) => sum + one.encodedBodySize, 0);
  yield {
    name: 'Compressed script of the overview, with its chart',
    value: bytes / 1000,
    unit: 'kB',
    bound: SCRIPT_BOUND_KB,
  };
  yield* compare('compositions', compositions * GROWTH, [few, visitLists], [many, visitLists]);
  await Promise.all([few.close(), many.close()]);

  const stage = await startStage(run);
  const workspace = await stage.register('local');
  const small = await visitsOfChildren(stage, workspace, children / GROWTH);
  const large = await visitsOfChildren(stage, workspace, children);
  const page = await signedIn(browser, stage.service.api);
  for (const what of Object.keys(large)) yield* compare(what, children, [page, small[what]!], [page, large[what]!]);
  const [short, long] = [
    await visitOfDiff(stage, workspace, diffLines / GROWTH),
    await visitOfDiff(stage, workspace, diffLines),
  ];
  yield* compare('lines in a diff', diffLines, [page, short], [page, long]);
}
