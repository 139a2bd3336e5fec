import cookies from '@fastify/cookie';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Problem } from '@plumbline/model';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { tlsOf, type Settings } from '../settings';
import { sendProblem } from './replies';

export function createHttpAdapter(settings: Settings, log: Logger): FastifyAdapter {
  const options = {
    requestTimeout: 300_000,
    connectionTimeout: 300_000, // Ends a stream whose client has stopped reading.
    exposeHeadRoutes: false,
    return503OnClosing: false,
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: (_error: unknown, _request: unknown, reply: unknown) =>
      sendProblem(reply as FastifyReply, new Problem('Unparsable', 'the URL is malformed')),
  };
  const https = tlsOf(settings);
  const adapter = new FastifyAdapter(https ? { ...options, https } : options);
  const fastify = adapter.getInstance();

  // Nest has a copy of Fastify of its own, whose types the plugin does not extend.
  adapter.register(cookies as unknown as Parameters<FastifyAdapter['register']>[0]);

  // A body is left unread until its call is authorized.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_request, _payload, done) => done(null));

  if (log.isLevelEnabled('debug')) {
    fastify.addHook('onResponse', async ({ method, url }, { statusCode, elapsedTime }) => {
      log.debug({ method, path: url.split('?')[0], status: statusCode, ms: Math.round(elapsedTime) }, 'answered');
    });
  }
  return adapter;
}
