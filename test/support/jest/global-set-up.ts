import { execFileSync } from 'node:child_process';
import { ROOT } from '../commands';
import { bundleQuickStart } from '../quick-start/bundle';
import { SERVERS_VARIABLE, sharedServers } from '../servers';
import { QUICK_START_VARIABLE, TUNING_VARIABLE } from '../tuning';
import { startWorld } from '../world';

export default async function setUp(): Promise<void> {
  // Tests run what is in dist/, and jest may have been started without `npm test`.
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT, stdio: 'inherit' });
  process.env[TUNING_VARIABLE] = 'on';
  const [servers, quickStart] = await Promise.all([sharedServers(), bundleQuickStart()]);
  process.env[SERVERS_VARIABLE] = JSON.stringify(servers);
  process.env[QUICK_START_VARIABLE] = quickStart;
  // This first replica compiles it.
  await (await startWorld()).replica.stop();
}
