// A tab with the console, as a person sees and uses it.
import { source, type AxeResults } from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import type { Api } from '../support';
import { findChromium, launchChromium } from '../support/chromium';

export const describeInChromium = findChromium() ? describe : describe.skip;

export const PHONE = { viewport: { width: 390, height: 844 }, colorScheme: 'dark' } as const;

let browser: Promise<Browser> | undefined;
const tabs: Tab[] = [];

export class Tab {
  /** Errors of scripts, also those that React has caught, and whatever the content security policy has blocked. */
  readonly faults: string[] = [];

  constructor(readonly page: Page) {
    page.on('pageerror', (error) => this.faults.push(error.message));
    page.on(
      'console',
      (line) => /Content.Security.Policy|^\w*Error: /i.test(line.text()) && this.faults.push(line.text()),
    );
    tabs.push(this);
  }

  /** In the same browser, with the same session. */
  async another(path: string): Promise<Tab> {
    const tab = new Tab(await this.page.context().newPage());
    await tab.page.goto(path);
    return tab;
  }

  /** As a link does, without loading the page and axe again. */
  async go(path: string): Promise<void> {
    await this.page.keyboard.press('Escape');
    await this.page.evaluate((to) => history.pushState(null, '', to), path);
  }

  get dialog(): Locator {
    return this.page.getByRole('dialog');
  }

  text(text: string | RegExp, within: Page | Locator = this.page): Locator {
    return within.getByText(text).filter({ visible: true });
  }

  sees(text: string | RegExp, within?: Locator): Promise<void> {
    return this.text(text, within).first().waitFor();
  }

  seesNo(text: string | RegExp): Promise<void> {
    return this.text(text).first().waitFor({ state: 'detached' });
  }

  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole('button', { name, exact: true });
  }

  press(name: string): Promise<void> {
    return this.button(name).click();
  }

  follow(name: string): Promise<void> {
    return this.page.getByRole('link', { name, exact: true }).first().click();
  }

  fill(label: string, text: string): Promise<void> {
    return this.page.getByLabel(label, { exact: true }).fill(text);
  }

  /** Sends the open dialog, and waits until it has closed. */
  async confirm(name: string): Promise<void> {
    await this.button(name, this.dialog).click();
    await this.dialog.waitFor({ state: 'detached' });
  }

  async signIn(token: string): Promise<void> {
    await this.fill('Token', token);
    await this.press('Sign in with a token');
  }

  /** The text of the first cell of each row. */
  names(table: string): Promise<string[]> {
    return this.page.getByRole('table', { name: table }).locator('tbody td:first-child').allInnerTexts();
  }

  /** Waits until nothing loads, and checks what every view must hold to. */
  async checkSound(): Promise<void> {
    await this.page.locator('.loading').first().waitFor({ state: 'detached' });
    if (!(await this.page.evaluate('"axe" in window'))) await this.page.evaluate(`${source}; undefined`);
    const violations: AxeResults['violations'] = await this.page.evaluate(
      `axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)`,
    );
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`)).toEqual([]);
    expect(await this.page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBeLessThanOrEqual(0);
    expect(await this.page.locator('#injected, a[href^="javascript:"]').count()).toBe(0);
  }
}

/** A browser of its own, signed in with the token of `api` if that has one. */
export async function openTab({ url, token }: Api, path: string, options?: BrowserContextOptions): Promise<Tab> {
  const context = await (await (browser ??= launchChromium())).newContext({ baseURL: url, ...options });
  context.setDefaultTimeout(40_000);
  const tab = new Tab(await context.newPage());
  await tab.page.goto(token ? `${path}#token=${token}` : path);
  await tab.page.getByRole('heading', { level: 1 }).waitFor();
  return tab;
}

afterEach(async () => {
  const used = tabs.splice(0);
  await Promise.all(used.map(({ page }) => page.context().close()));
  expect(used.flatMap(({ faults }) => faults)).toEqual([]);
});
