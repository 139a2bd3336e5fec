import 'reflect-metadata';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { SwaggerModule } from '@nestjs/swagger';
import { ComposerHost } from '@plumbline/composer';
import { ADMIN, Control } from '@plumbline/control';
import { Connections } from '@plumbline/kube';
import { Queues } from '@plumbline/queue';
import { checkKeys, Database, migrate, pauseAllWorkspaces } from '@plumbline/store';
import { AppModule, type Foundation, type Role } from './app-module';
import { BodyWorkers } from './body-workers';
import { GrpcServer } from './grpc/grpc-server';
import { createLog } from './logging';
import { MIGRATIONS } from './maintenance';
import { createHttpAdapter } from './rest/http-adapter';
import { openApiDocument } from './rest/openapi';
import { ProblemFilter } from './rest/problem-filter';
import { keepTrimming } from './retention';
import { readSettings, settingsSchema, tlsOf } from './settings';
import { startTelemetry } from './telemetry/telemetry';

const STOP_MS = 1800;

async function prepareDatabase({ settings, log, db }: Foundation, paused: boolean): Promise<void> {
  const migrations = await migrate(settings.PLUMBLINE_DATABASE_URL, MIGRATIONS);
  if (migrations.length > 0) log.info({ migrations }, 'migrated the database');
  await checkKeys(db);
  if (!paused) return;
  const workspaces = await pauseAllWorkspaces(db, ADMIN);
  log.warn({ workspaces }, 'paused every workspace; resume each once its compositions are current');
}

async function start(foundation: Foundation): Promise<NestFastifyApplication> {
  const { role, settings, log } = foundation;
  const app = await NestFactory.create<NestFastifyApplication>(
    AppModule.of(foundation),
    createHttpAdapter(settings, log),
    {
      logger: false,
      bodyParser: false,
      abortOnError: false,
    },
  );
  app.useGlobalFilters(new ProblemFilter(log));
  if (role !== 'composer') {
    SwaggerModule.setup('docs', app, openApiDocument, {
      jsonDocumentUrl: 'openapi.json',
      raw: ['json'],
      customSiteTitle: 'Plumbline',
    });
  }
  if (role !== 'composer')
    await app.get(GrpcServer).listen(settings.PLUMBLINE_HOST, settings.PLUMBLINE_GRPC_PORT, tlsOf(settings));
  // Last, because /readyz answers from here on.
  await app.listen(settings.PLUMBLINE_PORT, settings.PLUMBLINE_HOST);
  if (role !== 'api') app.get(ComposerHost).start();
  return app;
}

/** The composers give up their leases while the calls in flight finish. Only then do their servers go. */
async function stop(app: NestFastifyApplication, { role, db }: Foundation): Promise<void> {
  const composersStopped = role === 'api' ? undefined : app.get(ComposerHost).stop();
  if (role !== 'composer') app.get(Control).stop();
  // A kept-alive connection whose call has just ended would hold the server open.
  const closingIdle = setInterval(() => app.getHttpServer().closeIdleConnections(), 25);
  await Promise.all([composersStopped, app.close(), role === 'composer' || app.get(GrpcServer).close()]).finally(() =>
    clearInterval(closingIdle),
  );
  app.get(Connections).close();
  await Promise.all([app.get(Queues).close(), role === 'composer' || app.get(BodyWorkers).close(), db.close()]);
}

/** Runs the service until SIGINT or SIGTERM. */
export async function serve({ role, paused = false }: { role: Role; paused?: boolean }): Promise<number> {
  const settings = readSettings(settingsSchema);
  const log = createLog(settings.PLUMBLINE_LOG_LEVEL);
  const db = new Database(settings.PLUMBLINE_DATABASE_URL, settings.PLUMBLINE_ENCRYPTION_KEYS, log);
  const foundation = { role, settings, log, db };
  await prepareDatabase(foundation, paused);

  // The listeners stay, so that a second signal does not cut the stop short.
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
  let composers: ComposerHost | undefined = undefined;
  const telemetry = await startTelemetry({
    host: settings.PLUMBLINE_HOST,
    port: settings.PLUMBLINE_METRICS_PORT,
    log,
    snapshot: () => composers?.snapshot() ?? [],
  });
  const app = await start(foundation);
  if (role !== 'api') composers = app.get(ComposerHost);
  const retentionMs = settings.PLUMBLINE_HISTORY_RETENTION;
  if (retentionMs) void keepTrimming(db, log, retentionMs, stopping.signal);
  log.info({ role, url: await app.getUrl() }, 'ready');

  if (!stopping.signal.aborted) await once(stopping.signal, 'abort');
  const inTime = await Promise.race([stop(app, foundation).then(() => true), sleep(STOP_MS, false)]);
  await telemetry.stop();
  log.info({}, inTime ? 'stopped' : 'stopped, without waiting for unfinished work');
  return 0;
}
