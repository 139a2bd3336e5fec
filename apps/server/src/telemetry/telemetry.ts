import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import type { WorkspaceSnapshot } from '@plumbline/composer';
import { messageOf, type Log } from '@plumbline/model';
import { startMetrics } from './metrics';
import { startTracing } from './tracing';
import { workspaceMetrics } from './workspace-metrics';

const WARNING_INTERVAL_MS = 60_000;
const FLUSH_MS = 1000;

export interface TelemetryOptions {
  /** Where /metrics is served. */
  host: string;
  port: number;
  log: Log;
  snapshot(): WorkspaceSnapshot[];
}

export interface Telemetry {
  /** Sends what is left. A collector that is down does not hold up the exit. */
  stop(): Promise<void>;
}

/** Call it before any instrument is created: one that is made earlier stays a no-op. */
export async function startTelemetry({ host, port, log, snapshot }: TelemetryOptions): Promise<Telemetry> {
  let quietUntil = 0;
  setGlobalErrorHandler((error) => {
    if (Date.now() < quietUntil) return;
    quietUntil = Date.now() + WARNING_INTERVAL_MS;
    log.warn({ error: messageOf(error) }, 'telemetry was not exported');
  });

  const own = resourceFromAttributes({ 'service.name': 'plumbline', 'service.instance.id': randomUUID() });
  const resource = own.merge(detectResources({ detectors: [envDetector] }));
  const providers = [startTracing(resource), await startMetrics(resource, { host, port }, workspaceMetrics(snapshot))];
  return {
    async stop() {
      const flushed = Promise.allSettled(providers.map((provider) => provider?.shutdown()));
      await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })]);
    },
  };
}
