// The Chromium that is installed on this machine. It can reach nothing but loopback.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Browser } from 'playwright-core';
import { onCleanUp } from './clean-up';

export const NO_CHROMIUM =
  "The console's tests and its benchmark need Chromium. Install it (`apt-get install chromium`), or set PLUMBLINE_TEST_CHROMIUM to its path.";

const FLAGS = [
  ...['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync'],
  ...['--disable-background-networking', '--disable-component-update'],
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export function findChromium(): string | undefined {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  return process.env.PLUMBLINE_TEST_CHROMIUM || onPath.find((path) => existsSync(path));
}

export async function launchChromium(): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NO_CHROMIUM);
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  onCleanUp(() => browser.close());
  return browser;
}
