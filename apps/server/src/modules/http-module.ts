import type { Server } from 'node:http';
import { Inject, Module, type BeforeApplicationShutdown, type OnApplicationShutdown } from '@nestjs/common';
import { APP_FILTER, HttpAdapterHost } from '@nestjs/core';
import { HealthController } from '../rest/health-controller';
import { ProblemFilter } from '../rest/problem-filter';
import { StoreModule } from './store-module';

const CLOSE_IDLE_MS = 25;

/** What the HTTP port does in every role: it answers the health checks, and gives each failure as a problem. */
@Module({
  imports: [StoreModule],
  controllers: [HealthController],
  providers: [{ provide: APP_FILTER, useClass: ProblemFilter }],
})
export class HttpModule implements BeforeApplicationShutdown, OnApplicationShutdown {
  private closingIdle?: NodeJS.Timeout;

  constructor(@Inject(HttpAdapterHost) private readonly http: HttpAdapterHost) {}

  /** Node closes idle connections only once. A kept-alive one whose call ends after that would keep the server open. */
  beforeApplicationShutdown(): void {
    const server = this.http.httpAdapter.getHttpServer() as Server;
    this.closingIdle = setInterval(() => server.closeIdleConnections(), CLOSE_IDLE_MS);
  }

  onApplicationShutdown(): void {
    clearInterval(this.closingIdle);
  }
}
