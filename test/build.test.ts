// The build and its cache, in a copy of the checkout that has no .git and lies in a folder that ignores everything.
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT, run, scratchDir } from './support';

const FOLDERS = ['apps', 'libs', 'prisma', 'proto', 'scripts'];
const FILES = ['package.json', 'package-lock.json', 'project.json', 'nx.json', '.nxignore', 'tsconfig.base.json'];
const LIBRARY = 'libs/drift/src/index.ts';

let copy: string;

const read = (path: string) => readFileSync(join(copy, path), 'utf8');
const write = (path: string, text: string) => writeFileSync(join(copy, path), text);
const build = () => run(process.execPath, ['scripts/build.mjs'], { cwd: copy });
const SILENT_SUCCESS = { code: 0, stdout: '', stderr: '' };

/** The installed packages are shared, but the links to the workspace's own must lead into the copy. */
function linkPackages(): void {
  mkdirSync(join(copy, 'node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules'))) {
    const [from, to] = [join(ROOT, 'node_modules', name), join(copy, 'node_modules', name)];
    if (['@plumbline', '.package-lock.json'].includes(name))
      cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    else symlinkSync(from, to);
  }
}

beforeAll(() => {
  const parent = scratchDir();
  writeFileSync(join(parent, '.gitignore'), '*\n');
  copy = join(parent, 'copy');
  const filter = (path: string) => !['dist', 'generated'].includes(basename(path));
  for (const name of [...FOLDERS, ...FILES]) cpSync(join(ROOT, name), join(copy, name), { recursive: true, filter });
  linkPackages();
});

test('builds that start at once all succeed, and a later one touches no file that may be in use', async () => {
  expect(await Promise.all([build(), build(), build()])).toEqual([SILENT_SUCCESS, SILENT_SUCCESS, SILENT_SUCCESS]);
  const inUse = ['dist/server.js', 'libs/store/src/generated/client.ts', 'apps/server/src/grpc/generated/health.json'];
  const changeTimes = () => inUse.map((path) => statSync(join(copy, path)).ctimeMs);
  const before = changeTimes();
  expect(await build()).toEqual(SILENT_SUCCESS);
  expect(changeTimes()).toEqual(before);
});

test('a deleted dist/ comes back, and its command can be run', async () => {
  rmSync(join(copy, 'dist'), { recursive: true, force: true });
  expect(await build()).toEqual(SILENT_SUCCESS);
  expect((await run(join(copy, 'dist/plumbline.js'), ['--help'])).stdout).toContain('Usage: plumbline');
});

test('an edit to a library is built, even if the file keeps its mtime', async () => {
  const { atime, mtime } = statSync(join(copy, LIBRARY));
  appendFileSync(join(copy, LIBRARY), 'console.log("edited library");\n');
  utimesSync(join(copy, LIBRARY), atime, mtime);
  expect(await build()).toEqual(SILENT_SUCCESS);
  expect(read('dist/server.js')).toContain('edited library');
});

test('edits to the schema and to a proto file reach the server', async () => {
  appendFileSync(join(copy, 'prisma/schema.prisma'), 'model AddedModel {\n  id String @id\n}\n');
  appendFileSync(join(copy, 'proto/plumbline/v1/common.proto'), 'message AddedMessage {}\n');
  expect(await build()).toEqual(SILENT_SUCCESS);
  expect(read('dist/server.js').match(/Added(Model|Message)/g)).toEqual(
    expect.arrayContaining(['AddedModel', 'AddedMessage']),
  );
});

test('an edit that is made during a build, and then undone, is not served from the cache', async () => {
  const main = 'apps/cli/src/main.ts';
  const source = read(main);
  // The task makes the edit itself, once, so that it comes after Nx has hashed the file.
  const edit = `if mkdir .nx/edited; then echo 'console.log(\\"late edit\\");' >> ${main}; fi; node scripts/`;
  write('apps/cli/package.json', read('apps/cli/package.json').replace('node scripts/', edit));
  await build();
  expect(read('dist/plumbline.js')).toContain('late edit');
  write(main, source);
  await build();
  expect(read('dist/plumbline.js')).not.toContain('late edit');
});

test('a failed build shows its errors, and leaves dist/ as it was', async () => {
  const before = read('dist/server.js');
  appendFileSync(join(copy, LIBRARY), 'const = 1;\n');
  expect(await build()).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(LIBRARY) });
  expect(read('dist/server.js')).toBe(before);
});
