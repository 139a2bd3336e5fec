// How TypeScript becomes something that Node runs: CommonJS, with all but the package's `dependencies` inlined.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { plainSpreads } from './plain-spreads.mjs';
import { replaceFile } from './replace-file.mjs';

/** Bundles `entry` to be run as `outfile`, to which its source map's paths are relative, and writes both to `folder`. */
export async function bundle(entry, outfile, folder) {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { outputFiles, warnings } = await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    // Playwright, which a benchmark drives, reads files from beside its own.
    external: [...Object.keys(dependencies), 'playwright-core'],
    tsconfig: 'tsconfig.base.json',
    plugins: [plainSpreads],
    sourcemap: 'linked',
    sourcesContent: false,
    logLevel: 'warning',
  });
  for (const { path, contents, text } of outputFiles) {
    replaceFile(join(folder, basename(path)), contents, text.startsWith('#!') ? 0o755 : 0o644);
  }
  return { warnings };
}
