// Runs a TypeScript program, such as a benchmark on test/support: node scripts/run.mjs FILE [ARGS]
import { createRequire } from 'node:module';
import { basename, dirname, resolve } from 'node:path';

const entry = resolve(process.argv.splice(2, 1)[0]);
await import('./set-up.mjs');
if (process.exitCode) process.exit();

const { bundle } = await import('./bundling.mjs');
// As deep as test/support, which finds the project's root from its own folder.
const outfile = resolve('node_modules/.cache', `${basename(entry, '.ts')}.cjs`);
await bundle(entry, outfile, dirname(outfile));
process.setSourceMapsEnabled(true);
createRequire(import.meta.url)(outfile);
