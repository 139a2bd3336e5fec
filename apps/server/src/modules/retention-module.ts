import { Inject, Module, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { againIn, Loop, RETRY } from '@plumbline/composer';
import { messageOf, type Log } from '@plumbline/model';
import { Database, trimHistory } from '@plumbline/store';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';
import { StoreModule } from './store-module';

/** Trims the history, where a retention is set. */
@Module({ imports: [StoreModule] })
export class RetentionModule implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();
  private loop?: Loop;

  constructor(
    @Inject(Database) private readonly db: Database,
    @Inject(HttpAdapterHost) private readonly http: HttpAdapterHost,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Log,
  ) {}

  /** Trims once the replica is up, and then every tenth of the retention, but between 1 s and 10 min apart. */
  onApplicationBootstrap(): void {
    const retentionMs = this.settings.PLUMBLINE_HISTORY_RETENTION;
    if (!retentionMs) return;
    const intervalMs = Math.min(Math.max(retentionMs / 10, 1000), 600_000);
    this.loop = new Loop({
      work: async () => {
        await trimHistory(this.db, retentionMs, this.stopping.signal);
        return againIn(intervalMs);
      },
      retry: RETRY.after(intervalMs),
      logFailure: (error) => this.log.warn({ error: messageOf(error) }, 'the history could not be trimmed'),
    });
    this.http.listen$.subscribe(() => this.loop?.wake());
  }

  beforeApplicationShutdown(): void {
    this.loop?.stop();
    this.stopping.abort();
  }
}
