import { Inject, Module } from '@nestjs/common';
import type { BeforeApplicationShutdown, OnApplicationBootstrap, OnApplicationShutdown } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { ComposerHost, Line, RightOfWay } from '@plumbline/composer';
import { Connections } from '@plumbline/kube';
import type { Log } from '@plumbline/model';
import { Queues } from '@plumbline/queue';
import { Database } from '@plumbline/store';
import { Webhooks } from '@plumbline/webhooks';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';
import { Telemetry } from '../telemetry/telemetry';
import { ConnectionsModule } from './connections-module';
import { QueueModule, WorkspaceWrites } from './queue-module';
import { StoreModule } from './store-module';
import { TelemetryModule } from './telemetry-module';

/** The composers of this replica's share of the workspaces, and the deliveries of the subscriptions that it holds. */
@Module({
  imports: [StoreModule, QueueModule, ConnectionsModule, TelemetryModule],
  providers: [
    {
      provide: ComposerHost,
      inject: [Database, Queues, Connections, SETTINGS, LOG],
      useFactory: (db: Database, queues: Queues, connections: Connections, settings: Settings, log: Log) =>
        new ComposerHost({
          db,
          queues,
          connections,
          log,
          webhooks: new Webhooks(settings.PLUMBLINE_ALLOWED_WEBHOOKS),
          rightOfWay: new RightOfWay(),
          outages: new Line(),
          publicUrl: settings.PLUMBLINE_PUBLIC_URL,
          handTools: settings.PLUMBLINE_HAND_TOOLS,
          driftWindowMs: settings.PLUMBLINE_DRIFT_WINDOW,
          maxChildren: settings.PLUMBLINE_MAX_CHILDREN,
          maxRoots: settings.PLUMBLINE_MAX_ROOTS,
          maxRootsPerConsumer: settings.PLUMBLINE_MAX_ROOTS_PER_CONSUMER,
          concurrency: settings.PLUMBLINE_WORKSPACE_CONCURRENCY,
        }),
    },
  ],
})
export class ComposerModule implements OnApplicationBootstrap, BeforeApplicationShutdown, OnApplicationShutdown {
  private stopped?: Promise<void>;

  constructor(
    @Inject(ComposerHost) private readonly host: ComposerHost,
    @Inject(HttpAdapterHost) private readonly http: HttpAdapterHost,
    @Inject(Telemetry) private readonly telemetry: Telemetry,
    @Inject(WorkspaceWrites) private readonly writes: WorkspaceWrites,
  ) {}

  /**
   * The composers start only once the HTTP port is open. Otherwise a replica could take leases, find its port in use
   * and exit, and those workspaces would go unguarded until the leases ran out.
   */
  onApplicationBootstrap(): void {
    this.http.listen$.subscribe(() => {
      this.host.start();
      this.writes.on('written', () => this.host.wake());
      this.telemetry.report(() => this.host.snapshot());
    });
  }

  /** The stop is not awaited here, so that the leases are given up while the calls in flight finish. */
  beforeApplicationShutdown(): void {
    this.stopped = this.host.stop();
    // The next hook reports a failure. Until then, Node would take it for unhandled and end the process.
    this.stopped.catch(() => {});
  }

  async onApplicationShutdown(): Promise<void> {
    await this.stopped;
  }
}
