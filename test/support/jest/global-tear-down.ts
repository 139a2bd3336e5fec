import { cleanUp } from '../clean-up';
import { SERVERS_VARIABLE } from '../servers';

export default async function tearDown(): Promise<void> {
  delete process.env[SERVERS_VARIABLE];
  await cleanUp();
}
