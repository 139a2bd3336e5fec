import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type Log } from '@plumbline/model';
import { trimHistory, type Database } from '@plumbline/store';

/** Trims the history now, and then every tenth of the retention, but between a second and ten minutes apart. */
export async function keepTrimming(db: Database, log: Log, retentionMs: number, signal: AbortSignal): Promise<void> {
  const intervalMs = Math.min(Math.max(retentionMs / 10, 1000), 600_000);
  while (!signal.aborted) {
    await trimHistory(db, retentionMs, signal).catch((error: unknown) => {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, 'the history could not be trimmed');
    });
    await sleep(intervalMs, undefined, { signal }).catch(() => {});
  }
}
