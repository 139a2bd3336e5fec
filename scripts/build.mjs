// Generates code and bundles the programs into dist/. Whatever is current is left alone.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { lock } from 'proper-lockfile';
import { bundle } from './bundling.mjs';
import { filesIn, STAMPS, whenStale } from './stamps.mjs';

process.chdir(join(import.meta.dirname, '..'));

/** Runs an installed tool, and shows its output only if it fails. */
function tool(name, args, env) {
  execFileSync(join('node_modules/.bin', name), args, { env: { ...process.env, ...env }, stdio: 'pipe' });
}

/** A step that fails does not hold back the others, so one run shows every error. */
async function step(name, files, make) {
  try {
    await whenStale(name, files, make);
  } catch (error) {
    // esbuild has printed its own errors.
    console.error(`Building ${name} failed. ${error.errors ? '' : error.message}`);
    process.exitCode = 1;
  }
}

async function generate() {
  const files = { inputs: ['prisma/schema.prisma', 'package-lock.json'], outputs: ['libs/store/src/generated'] };
  // Generating needs no schema engine, but Prisma downloads one unless this names some program.
  const env = { PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };
  await step('prisma', files, () => tool('prisma', ['generate'], env));
}

/** The gRPC server reads its messages from these descriptors, and serves them by reflection. */
async function describeGrpc() {
  const folder = 'apps/server/src/grpc/generated';
  const sources = { plumbline: 'proto', health: 'node_modules/grpc-health-check/proto' };
  await step('grpc', { inputs: Object.values(sources), outputs: [folder] }, () => {
    mkdirSync(folder, { recursive: true });
    for (const [name, source] of Object.entries(sources)) {
      tool('buf', ['build', source, '--as-file-descriptor-set', '--output', `${folder}/${name}.json`]);
    }
  });
}

async function bundlePrograms() {
  const workers = ['apps', 'libs'].flatMap(filesIn).filter((file) => file.endsWith('-worker.ts'));
  const entries = {
    plumbline: 'apps/cli/src/main.ts',
    dev: 'apps/cli/src/dev/main.ts',
    server: 'apps/server/src/main.ts',
    ...Object.fromEntries(workers.map((file) => [basename(file, '.ts'), file])),
  };
  const inputs = ['apps', 'libs', 'scripts', 'package.json', 'package-lock.json', 'tsconfig.base.json'];
  await Promise.all(
    Object.entries(entries).map(([name, entry]) => {
      const outfile = `dist/${name}.js`;
      return step(name, { inputs, outputs: [outfile] }, () => bundle(entry, outfile));
    }),
  );
}

mkdirSync(STAMPS, { recursive: true });
const release = await lock(STAMPS, { stale: 60_000, retries: { retries: 1200, factor: 1, minTimeout: 100 } });
await generate();
await describeGrpc();
await bundlePrograms();
await release();
