// Serves the console: one page at all of its addresses, and the files that it loads.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import files, { type FastifyStaticOptions } from '@fastify/static';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';

const FOLDER = join(__dirname, 'console');

/** Nothing inline, nothing from another host, and no frame around it. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect', 'worker'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'x-content-type-options': 'nosniff',
  // With `no-referrer`, a browser would send its writes with `Origin: null`, and they would be refused.
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
};

export function serveConsole(app: NestFastifyApplication): void {
  const assets: FastifyStaticOptions = {
    root: join(FOLDER, 'assets'),
    prefix: '/assets/',
    index: false,
    decorateReply: false,
    preCompressed: true,
    // A file is named by its content.
    immutable: true,
    maxAge: '1y',
    setHeaders: (reply) => void reply.headers(HEADERS),
  };
  // Nest has a copy of Fastify of its own, whose types the plugin does not extend.
  void app.register(files as unknown as Parameters<NestFastifyApplication['register']>[0], assets);

  const fastify = app.getHttpAdapter().getInstance();
  for (const url of ['/', '/t/*']) {
    fastify.route({
      method: ['GET', 'HEAD'],
      url,
      // Not kept, so that the back button shows nothing of a session that has ended.
      handler: async (_request, reply) =>
        reply
          .headers({ ...HEADERS, 'cache-control': 'no-store' })
          .type('text/html; charset=utf-8')
          .send(await readFile(join(FOLDER, 'index.html'))),
    });
  }
}
