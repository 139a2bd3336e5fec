// What each role is made of. Nest calls one kind of hook in every module before it calls the next kind:
//
//   (the providers are made)   A Redis that will never do ends the start, before the database is changed.
//   onModuleInit               The store migrates, checks the keys and pauses. No port is open yet.
//   onApplicationBootstrap     The metrics port opens, and then the gRPC port.
//   (the HTTP port opens)      /readyz answers from here on. The composers and the trimming of history start.
//   beforeApplicationShutdown  All work is told to stop, and none is waited for.
//   (the HTTP port closes)     Nest waits for the REST calls in flight.
//   onApplicationShutdown      The composers and the gRPC calls are waited for, and then what they use is closed.
//
// Modules take turns within a kind. On the way up a module comes after those that it imports, and on the way down
// before them. Modules that are equally deep start in the order of their list, and stop in the reverse.
import { Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { ApiModule, serveDocs } from './modules/api-module';
import { ComposerModule } from './modules/composer-module';
import { ConnectionsModule } from './modules/connections-module';
import { HttpModule } from './modules/http-module';
import { QueueModule } from './modules/queue-module';
import { RetentionModule } from './modules/retention-module';
import { SettingsModule, type Configuration } from './modules/settings-module';
import { StoreModule } from './modules/store-module';
import { TelemetryModule } from './modules/telemetry-module';
import { serveConsole } from './rest/console-files';
import { createHttpAdapter } from './rest/http-adapter';

/** The store is first so that it closes last: a Postgres that has gone silent holds up whatever closes after it. */
const IN_EVERY_ROLE = [StoreModule, QueueModule, ConnectionsModule, TelemetryModule, HttpModule, RetentionModule];

export const ROLES = {
  all: [...IN_EVERY_ROLE, ApiModule, ComposerModule],
  api: [...IN_EVERY_ROLE, ApiModule],
  composer: [...IN_EVERY_ROLE, ComposerModule],
} satisfies Record<string, Type[]>;

export type ReplicaRole = keyof typeof ROLES;

@Module({})
class AppModule {}

/** Makes the providers of the modules. No hook has been called when it returns. */
export async function createApp(modules: Type[], configuration: Configuration): Promise<NestFastifyApplication> {
  const app = await NestFactory.create<NestFastifyApplication>(
    { module: AppModule, imports: [SettingsModule.forRoot(configuration), ...modules] },
    createHttpAdapter(configuration.settings, configuration.log),
    { logger: false, bodyParser: false, abortOnError: false },
  );
  // These attach themselves to the application, which Nest does not inject into a module.
  if (modules.includes(ApiModule)) {
    serveDocs(app);
    serveConsole(app);
  }
  return app;
}
