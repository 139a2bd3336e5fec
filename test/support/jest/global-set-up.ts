import { execFileSync } from 'node:child_process';
import { ROOT } from '../commands';
import { SERVERS_VARIABLE, sharedServers } from '../servers';
import { TUNING_VARIABLE } from '../tuning';

export default async function setUp(): Promise<void> {
  // Tests run what is in dist/, and jest may have been started without `npm test`.
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT, stdio: 'inherit' });
  process.env[TUNING_VARIABLE] = 'on';
  process.env[SERVERS_VARIABLE] = JSON.stringify(await sharedServers());
}
