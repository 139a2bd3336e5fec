// The tests start some two hundred replicas, and each would spend most of its CPU on loading 1,500 modules. So they start
// from a copy of the built server that has its packages inlined and comes compiled.
import { join } from 'node:path';
import { build } from 'esbuild';
import { scratchDir } from '../clean-up';
import { ROOT } from '../commands';

const SERVER = join(ROOT, 'dist/server.js');

/** These read files from beside their own, share classes with one that does, or are loaded only in a Pod. */
const NOT_INLINED = ['@grpc/*', 'grpc-health-check', 'swagger-ui-dist', '@kubernetes/client-node'];
/** What Nest loads for features that we do not use. */
const NOT_INSTALLED = [
  ...['@nestjs/microservices', '@nestjs/websockets', '@nestjs/platform-express'],
  ...['@fastify/multipart', '@fastify/view', 'class-transformer', 'class-validator'],
];

/** Returns the path of a program that takes the server's arguments. Its first run compiles the copy for all later ones. */
export async function bundleQuickStart(): Promise<string> {
  const outdir = scratchDir();
  await build({
    entryPoints: { server: SERVER, start: join(__dirname, 'start.ts') },
    outdir,
    bundle: true,
    platform: 'node',
    // Prisma's WebAssembly would double the copy's size.
    external: [...NOT_INLINED, ...NOT_INSTALLED, '*.wasm-base64.js'],
    minifyWhitespace: true,
    lineLimit: 200,
    // The same files as Node would load, and all of them.
    conditions: [],
    ignoreAnnotations: true,
    keepNames: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename', BUILT_SERVER: JSON.stringify(SERVER) },
    logLevel: 'error',
  });
  return join(outdir, 'start.js');
}
