import { Problem } from '@plumbline/model';
import type { Sql } from '../sql';
import { FIRST_LINK } from './chain';

export interface Link {
  seq: number;
  hash: string;
}

/** The newest entry, and the last one that retention removed. Before any, each is 0 with a hash of zeros. */
export interface ChainEnds {
  head: Link;
  checkpoint: Link;
}

export async function readChainEnds(sql: Sql, tenantId: string): Promise<ChainEnds> {
  const [ends] = await sql.query<ChainEnds>(
    `SELECT json_build_object('seq', seq, 'hash', hash) AS head,
       json_build_object('seq', checkpoint_seq, 'hash', checkpoint_hash) AS checkpoint
     FROM history_heads WHERE tenant_id = $1`,
    [tenantId],
  );
  return ends ?? { head: { seq: 0, hash: FIRST_LINK }, checkpoint: { seq: 0, hash: FIRST_LINK } };
}

export function trimmedUpTo({ seq }: Link): Problem {
  return new Problem('Gone', `retention has removed the history up to entry ${seq}: start again without a cursor`);
}
