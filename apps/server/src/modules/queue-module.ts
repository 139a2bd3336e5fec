import { EventEmitter } from 'node:events';
import { Inject, Module, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import type { Log } from '@plumbline/model';
import { Queues } from '@plumbline/queue';
import { Database, holdersOf } from '@plumbline/store';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';
import { observeRedis } from '../telemetry/redis-metrics';
import { StoreModule } from './store-module';
import { TelemetryModule } from './telemetry-module';

/**
 * The API emits `written` when it has written a workspace, a publication or a fleet, so that this replica's composers
 * need not wait for their next look at Postgres. In a role without composers, nobody listens.
 */
export class WorkspaceWrites extends EventEmitter<{ written: [] }> {}

/** The ways in which work reaches a composer: the queues in Redis, and an event within this process. */
@Module({
  imports: [StoreModule, TelemetryModule],
  providers: [
    {
      provide: Queues,
      inject: [Database, SETTINGS, LOG],
      useFactory: (db: Database, settings: Settings, log: Log) =>
        Queues.open(settings.PLUMBLINE_REDIS_URL, (ids) => holdersOf(db, ids), log),
    },
    WorkspaceWrites,
  ],
  exports: [Queues, WorkspaceWrites],
})
export class QueueModule implements OnApplicationBootstrap, OnApplicationShutdown {
  constructor(@Inject(Queues) private readonly queues: Queues) {}

  onApplicationBootstrap(): void {
    observeRedis(() => this.queues.health);
  }

  onApplicationShutdown(): Promise<void> {
    return this.queues.close();
  }
}
