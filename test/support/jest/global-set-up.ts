import { execFileSync } from 'node:child_process';
import { ROOT } from '../commands';
import { SERVERS_VARIABLE, sharedServers } from '../servers';

export default async function setUp(): Promise<void> {
  // Tests run what is in dist/, and jest may have been started without `npm test`.
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT, stdio: 'inherit' });
  process.env[SERVERS_VARIABLE] = JSON.stringify(await sharedServers());
}
