// An app's `build` target: node scripts/bundle-app.mjs ROOT NAME=ENTRY...
// ENTRY is relative to the app's ROOT, and ends up as dist/NAME.js.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from './bundling.mjs';

const [root, ...programs] = process.argv.slice(2);
const folder = join(root, 'dist/bundles');
rmSync(folder, { recursive: true, force: true });

for (const [name, entry] of programs.map((program) => program.split('='))) {
  try {
    // The output of a task that passes is not shown, so a warning has to fail it.
    const { warnings } = await bundle(join(root, entry), `dist/${name}.js`, folder);
    if (warnings.length > 0) process.exitCode = 1;
  } catch (error) {
    // esbuild prints its own errors.
    if (!error.errors) throw error;
    process.exitCode = 1;
  }
}
