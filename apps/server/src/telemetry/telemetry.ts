import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import type { ReplicaSnapshot } from '@plumbline/composer';
import { messageOf, type Log } from '@plumbline/model';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';
import { startMetrics } from './metrics';
import { snapshotMetrics } from './snapshot-metrics';
import { startTracing } from './tracing';

const WARNING_INTERVAL_MS = 60_000;
const FLUSH_MS = 1000;

/** Serves /metrics, and sends traces and metrics by OTLP where that is set up. */
@Injectable()
export class Telemetry implements OnApplicationBootstrap {
  private providers: ({ shutdown(): Promise<void> } | undefined)[] = [];
  private snapshot: () => ReplicaSnapshot = () => ({ workspaces: [], subscriptions: [] });

  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Log,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    let quietUntil = 0;
    setGlobalErrorHandler((error) => {
      if (Date.now() < quietUntil) return;
      quietUntil = Date.now() + WARNING_INTERVAL_MS;
      this.log.warn({ error: messageOf(error) }, 'telemetry was not exported');
    });

    const own = resourceFromAttributes({ 'service.name': 'plumbline', 'service.instance.id': randomUUID() });
    const resource = own.merge(detectResources({ detectors: [envDetector] }));
    const address = { host: this.settings.PLUMBLINE_HOST, port: this.settings.PLUMBLINE_METRICS_PORT };
    const producer = snapshotMetrics(() => this.snapshot());
    this.providers = [startTracing(resource), await startMetrics(resource, address, producer)];
  }

  /** Each collection of metrics calls `snapshot` for the series of the workspaces and the subscriptions. */
  report(snapshot: () => ReplicaSnapshot): void {
    this.snapshot = snapshot;
  }

  /**
   * Sends what is left, and gives a collector a second to take it. This is no shutdown hook, because it must also run
   * when an earlier hook hangs, and the traces of such a stop are the ones that are wanted.
   */
  async stop(): Promise<void> {
    const flushed = Promise.allSettled(this.providers.map((provider) => provider?.shutdown()));
    await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })]);
  }
}
