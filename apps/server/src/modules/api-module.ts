import { Inject, Module, type INestApplication, type Provider } from '@nestjs/common';
import type { BeforeApplicationShutdown, OnApplicationBootstrap, OnApplicationShutdown } from '@nestjs/common';
import { SwaggerModule } from '@nestjs/swagger';
import { BodyParser, Control } from '@plumbline/control';
import { fetchWithin, Issuers, Provider as IdentityProvider } from '@plumbline/identity';
import { Connections } from '@plumbline/kube';
import type { Log } from '@plumbline/model';
import { Queues } from '@plumbline/queue';
import { Database } from '@plumbline/store';
import { Webhooks } from '@plumbline/webhooks';
import { BodyWorkers } from '../body-workers';
import { GrpcServer } from '../grpc/grpc-server';
import { LOG } from '../logging';
import { apiControllers } from '../rest/api-controller';
import { openApiDocument } from '../rest/openapi';
import { SETTINGS, tlsOf, type Settings } from '../settings';
import { ConnectionsModule } from './connections-module';
import { QueueModule, WorkspaceWrites } from './queue-module';
import { StoreModule } from './store-module';
import { TelemetryModule } from './telemetry-module';

const bodyWorkers: Provider = {
  provide: BodyWorkers,
  inject: [SETTINGS],
  useFactory: (settings: Settings) =>
    new BodyWorkers({ ms: settings.PLUMBLINE_MAX_PARSE_TIME, megabytes: settings.PLUMBLINE_MAX_PARSE_MEMORY_MB }),
};

const bodyParser: Provider = {
  provide: BodyParser,
  inject: [BodyWorkers, SETTINGS],
  useFactory: (workers: BodyWorkers, settings: Settings) =>
    new BodyParser(
      {
        maxBodyBytes: settings.PLUMBLINE_MAX_BODY_BYTES,
        maxChildren: settings.PLUMBLINE_MAX_CHILDREN,
        maxDepth: settings.PLUMBLINE_MAX_DEPTH,
        maxAliasBytes: settings.PLUMBLINE_MAX_ALIAS_BYTES,
      },
      (task) => workers.run(task),
    ),
};

function identityProviderOf(settings: Settings): IdentityProvider | undefined {
  const { PLUMBLINE_OIDC_ISSUER: issuer, PLUMBLINE_OIDC_CLIENT_ID: clientId } = settings;
  const { PLUMBLINE_OIDC_CLIENT_SECRET: clientSecret, PLUMBLINE_OIDC_SCOPES: scopes } = settings;
  return issuer && clientId ? new IdentityProvider({ issuer, clientId, clientSecret, scopes }) : undefined;
}

const control: Provider = {
  provide: Control,
  inject: [Database, Queues, WorkspaceWrites, Connections, BodyParser, SETTINGS, LOG],
  useFactory: (
    db: Database,
    queues: Queues,
    writes: WorkspaceWrites,
    connections: Connections,
    parser: BodyParser,
    settings: Settings,
    log: Log,
  ) =>
    new Control(
      {
        db,
        queues,
        connections,
        log,
        parser,
        guard: settings.PLUMBLINE_ALLOWED_TARGETS,
        webhooks: new Webhooks(settings.PLUMBLINE_ALLOWED_WEBHOOKS),
        issuers: new Issuers(fetchWithin(settings.PLUMBLINE_ALLOWED_TARGETS)),
        provider: identityProviderOf(settings),
        handTools: settings.PLUMBLINE_HAND_TOOLS,
        onWorkspaceWritten: () => writes.emit('written'),
      },
      {
        adminToken: settings.PLUMBLINE_ADMIN_TOKEN,
        maxStreams: settings.PLUMBLINE_MAX_STREAMS,
        patienceMs: settings.PLUMBLINE_CLIENT_TIMEOUT,
      },
    ),
};

const grpcServer: Provider = {
  provide: GrpcServer,
  inject: [Control, SETTINGS, LOG],
  useFactory: (control: Control, settings: Settings, log: Log) =>
    new GrpcServer(control, log, settings.PLUMBLINE_MAX_BODY_BYTES),
};

/** REST and gRPC. Both call the operations through the one `Control`. */
@Module({
  imports: [StoreModule, QueueModule, ConnectionsModule, TelemetryModule],
  controllers: apiControllers,
  providers: [bodyWorkers, bodyParser, control, grpcServer],
})
export class ApiModule implements OnApplicationBootstrap, BeforeApplicationShutdown, OnApplicationShutdown {
  private grpcClosed?: Promise<void>;

  constructor(
    @Inject(Control) private readonly control: Control,
    @Inject(GrpcServer) private readonly grpc: GrpcServer,
    @Inject(BodyWorkers) private readonly workers: BodyWorkers,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const { settings } = this;
    await this.grpc.listen(settings.PLUMBLINE_HOST, settings.PLUMBLINE_GRPC_PORT, tlsOf(settings));
  }

  /** The gRPC calls are not awaited here, so that they finish while those of REST do. Streams are ended. */
  beforeApplicationShutdown(): void {
    this.control.stop();
    this.grpcClosed = this.grpc.close();
  }

  async onApplicationShutdown(): Promise<void> {
    await this.grpcClosed;
    this.workers.close();
  }
}

/** Serves /docs and /openapi.json. The document is built when it is first asked for. */
export function serveDocs(app: INestApplication): void {
  SwaggerModule.setup('docs', app, openApiDocument, {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'Plumbline',
  });
}
