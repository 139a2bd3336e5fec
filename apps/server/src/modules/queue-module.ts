import { EventEmitter } from 'node:events';
import { Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import type { Log } from '@plumbline/model';
import { Queues } from '@plumbline/queue';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';

/**
 * The API emits `written` when it has written a workspace, a publication or a fleet, so that this replica's composers
 * need not wait for their next look at Postgres. In a role without composers, nobody listens.
 */
export class WorkspaceWrites extends EventEmitter<{ written: [] }> {}

/** The ways in which work reaches a composer: the queues in Redis, and an event within this process. */
@Module({
  providers: [
    {
      provide: Queues,
      inject: [SETTINGS, LOG],
      useFactory: (settings: Settings, log: Log) => new Queues(settings.PLUMBLINE_REDIS_URL, log),
    },
    WorkspaceWrites,
  ],
  exports: [Queues, WorkspaceWrites],
})
export class QueueModule implements OnApplicationShutdown {
  constructor(@Inject(Queues) private readonly queues: Queues) {}

  onApplicationShutdown(): Promise<void> {
    return this.queues.close();
  }
}
