import { Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import { Connections } from '@plumbline/kube';
import { SETTINGS, type Settings } from '../settings';

/** The connections to workspaces. The API and the composers share them, and so share each workspace's limits. */
@Module({
  providers: [
    {
      provide: Connections,
      inject: [SETTINGS],
      useFactory: (settings: Settings) =>
        new Connections(settings.PLUMBLINE_ALLOWED_TARGETS, {
          concurrency: settings.PLUMBLINE_WORKSPACE_CONCURRENCY,
          requestsPerSecond: settings.PLUMBLINE_WORKSPACE_REQUESTS_PER_SECOND,
        }),
    },
  ],
  exports: [Connections],
})
export class ConnectionsModule implements OnApplicationShutdown {
  constructor(@Inject(Connections) private readonly connections: Connections) {}

  onApplicationShutdown(): void {
    this.connections.close();
  }
}
