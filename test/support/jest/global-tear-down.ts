import { findChromium, NO_CHROMIUM } from '../chromium';
import { cleanUp } from '../clean-up';
import { SERVERS_VARIABLE } from '../servers';

export default async function tearDown(): Promise<void> {
  delete process.env[SERVERS_VARIABLE];
  await cleanUp();
  // At the end, where it is read.
  if (!findChromium()) console.warn(`\nThe tests that need a browser are skipped. ${NO_CHROMIUM}`);
}
