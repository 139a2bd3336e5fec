// What fault tests read from an installation's database, and the clocks that they move on to save waiting.
import { Client } from 'pg';
import type { Settings } from '../support';

export async function connect({ PLUMBLINE_DATABASE_URL }: Settings): Promise<Client> {
  const client = new Client(PLUMBLINE_DATABASE_URL).on('error', () => {});
  await client.connect();
  return client;
}

export async function query(settings: Settings, text: string, values?: unknown[]) {
  const client = await connect(settings);
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** As if every lease had run out. A replica that still lives joins anew. */
export async function lapseLeases(settings: Settings): Promise<void> {
  await query(settings, `UPDATE replicas SET expires_at = now(), renewed_at = now() - interval '15 s'`);
}

/** As if every recorded write were too old to arrive. */
export async function lapseIntents(settings: Settings): Promise<void> {
  await query(settings, 'UPDATE children SET intent_until = now() WHERE intent_until IS NOT NULL');
}
