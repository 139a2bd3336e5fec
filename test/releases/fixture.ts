import { join } from 'node:path';
import { ROOT } from '../support';

export const RELEASES = join(ROOT, 'test/fixtures/releases');

/** What stands beside a release's `database.sql`. Its keys and tokens open nothing else. */
export interface Fixture {
  encryptionKeys: string;
  /** An owner's token of the tenant `acme`. */
  token: string;
  /** What the release answered, by route. */
  replies: Record<string, object>;
}
