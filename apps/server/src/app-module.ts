// The wiring: which objects a replica has, and what each is made from.
import { Module, type DynamicModule, type Provider } from '@nestjs/common';
import { ComposerHost } from '@plumbline/composer';
import { BodyParser, Control } from '@plumbline/control';
import { Connections } from '@plumbline/kube';
import { Queues } from '@plumbline/queue';
import { Database } from '@plumbline/store';
import type { Logger } from 'pino';
import { BodyWorkers } from './body-workers';
import { GrpcServer } from './grpc/grpc-server';
import { apiControllers } from './rest/api-controller';
import { HealthController } from './rest/health-controller';
import type { Settings } from './settings';

export type Role = 'all' | 'api' | 'composer';

export interface Foundation {
  role: Role;
  settings: Settings;
  log: Logger;
  db: Database;
}

function sharedProviders({ settings, log, db }: Foundation): Provider[] {
  const limits = {
    concurrency: settings.PLUMBLINE_WORKSPACE_CONCURRENCY,
    requestsPerSecond: settings.PLUMBLINE_WORKSPACE_REQUESTS_PER_SECOND,
  };
  return [
    { provide: Database, useValue: db },
    { provide: Queues, useFactory: () => new Queues(settings.PLUMBLINE_REDIS_URL, log) },
    { provide: Connections, useFactory: () => new Connections(settings.PLUMBLINE_ALLOWED_TARGETS, limits) },
  ];
}

function composerProvider({ settings, log, db }: Foundation): Provider {
  return {
    provide: ComposerHost,
    inject: [Queues, Connections],
    useFactory: (queues: Queues, connections: Connections) =>
      new ComposerHost({
        db,
        queues,
        connections,
        log,
        handTools: settings.PLUMBLINE_HAND_TOOLS,
        driftWindowMs: settings.PLUMBLINE_DRIFT_WINDOW,
        maxChildren: settings.PLUMBLINE_MAX_CHILDREN,
        concurrency: settings.PLUMBLINE_WORKSPACE_CONCURRENCY,
      }),
  };
}

function apiProviders({ settings, log, db }: Foundation): Provider[] {
  const workerLimits = { ms: settings.PLUMBLINE_MAX_PARSE_TIME, megabytes: settings.PLUMBLINE_MAX_PARSE_MEMORY_MB };
  const bodyLimits = {
    maxBodyBytes: settings.PLUMBLINE_MAX_BODY_BYTES,
    maxChildren: settings.PLUMBLINE_MAX_CHILDREN,
    maxDepth: settings.PLUMBLINE_MAX_DEPTH,
    maxAliasBytes: settings.PLUMBLINE_MAX_ALIAS_BYTES,
  };
  const createControl = (
    queues: Queues,
    connections: Connections,
    workers: BodyWorkers,
    host?: ComposerHost,
  ): Control =>
    new Control(
      {
        db,
        queues,
        connections,
        log,
        guard: settings.PLUMBLINE_ALLOWED_TARGETS,
        handTools: settings.PLUMBLINE_HAND_TOOLS,
        parser: new BodyParser(bodyLimits, (task) => workers.run(task)),
        onWorkspaceWritten: () => host?.nudge(),
      },
      {
        adminToken: settings.PLUMBLINE_ADMIN_TOKEN,
        maxStreams: settings.PLUMBLINE_MAX_STREAMS,
        patienceMs: settings.PLUMBLINE_CLIENT_TIMEOUT,
      },
    );
  return [
    { provide: BodyWorkers, useFactory: () => new BodyWorkers(workerLimits) },
    {
      provide: Control,
      inject: [Queues, Connections, BodyWorkers, { token: ComposerHost, optional: true }],
      useFactory: createControl,
    },
    {
      provide: GrpcServer,
      inject: [Control],
      useFactory: (control: Control) => new GrpcServer(control, log, bodyLimits.maxBodyBytes),
    },
  ];
}

@Module({})
export class AppModule {
  static of(foundation: Foundation): DynamicModule {
    const [servesApi, composes] = [foundation.role !== 'composer', foundation.role !== 'api'];
    return {
      module: AppModule,
      controllers: [HealthController, ...(servesApi ? apiControllers : [])],
      providers: [
        ...sharedProviders(foundation),
        ...(composes ? [composerProvider(foundation)] : []),
        ...(servesApi ? apiProviders(foundation) : []),
      ],
    };
  }
}
