// How TypeScript becomes something that Node runs: CommonJS, with all but the package's `dependencies` inlined.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { build } from 'esbuild';

/** Replaces `outfile` in one step, so that a program which starts meanwhile never reads half of it. */
export async function bundle(entry, outfile, options = {}) {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { outputFiles } = await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    external: Object.keys(dependencies),
    tsconfig: 'tsconfig.base.json',
    sourcemap: 'linked',
    sourcesContent: false,
    logLevel: 'warning',
    ...options,
  });
  for (const { path, contents, text } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, contents, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    renameSync(`${path}.${process.pid}`, path);
  }
}
