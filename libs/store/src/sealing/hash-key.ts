import { randomBytes } from 'node:crypto';
import type { Database } from '../database';

const NAME = 'hash';
const CONTEXT = `inner-key:${NAME}`;

const known = new WeakMap<Database, Buffer>();

/** The key of the hashes that tell equal specs apart from others. It is made on first use and never changes. */
export async function hashKeyOf(db: Database): Promise<Buffer> {
  if (!known.has(db)) {
    const data = { name: NAME, sealed: db.cipher.seal(randomBytes(32), CONTEXT) };
    await db.prisma.innerKey.createMany({ data, skipDuplicates: true });
    const { sealed } = await db.prisma.innerKey.findFirstOrThrow({ where: { name: NAME } });
    known.set(db, db.cipher.open(sealed, CONTEXT));
  }
  return known.get(db)!;
}
