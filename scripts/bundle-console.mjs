// The console's `build` target: node scripts/bundle-console.mjs ROOT
// It makes index.html and, named by their content and also compressed, the files that it loads.
import { readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { replaceFile } from './replace-file.mjs';

const [root] = process.argv.slice(2);
const folder = join(root, 'dist/bundles/console');
const addressOf = (path) => `/assets/${basename(path)}`;

/** Writes the files, and returns what esbuild knows of each, by its path. */
async function bundle(entry, options) {
  const { outputFiles, metafile, warnings } = await build({
    entryPoints: [join(root, 'src', entry)],
    outdir: join(folder, 'assets'),
    entryNames: '[name]-[hash]',
    publicPath: '/assets',
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    target: ['chrome120', 'firefox124', 'safari17.4'],
    loader: { '.svg': 'file' },
    legalComments: 'eof',
    logLevel: 'warning',
    ...options,
  });
  // The output of a task that passes is not shown, so a warning has to fail it.
  if (warnings.length > 0) process.exitCode = 1;
  for (const { path, contents } of outputFiles) {
    replaceFile(path, contents);
    replaceFile(`${path}.gz`, gzipSync(contents, { level: 9 }));
    // The best level would take seconds of each build, to save a few percent.
    replaceFile(`${path}.br`, brotliCompressSync(contents, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
  }
  return Object.entries(metafile.outputs);
}

rmSync(folder, { recursive: true, force: true });
const [[worker]] = await bundle('diff/worker.ts');
const define = { DIFF_WORKER_ADDRESS: JSON.stringify(addressOf(worker)) };
const outputs = await bundle('main.tsx', { format: 'esm', splitting: true, define });

const [script, { cssBundle, imports }] = outputs.find(([, { entryPoint }]) => entryPoint?.endsWith('main.tsx'));
const [icon] = outputs.find(([path]) => path.endsWith('.svg'));
const tags = [
  `<link rel="icon" href="${addressOf(icon)}" />`,
  `<link rel="stylesheet" href="${addressOf(cssBundle)}" />`,
  ...imports
    .filter(({ kind }) => kind === 'import-statement')
    .map(({ path }) => `<link rel="modulepreload" href="${addressOf(path)}" />`),
  `<script type="module" src="${addressOf(script)}"></script>`,
];
const page = readFileSync(join(root, 'src/index.html'), 'utf8');
replaceFile(join(folder, 'index.html'), page.replace('<!-- assets -->', tags.join('\n    ')));
