// Makes a folder hold the files of some others, and no more: node scripts/sync.mjs FROM... TO
//
// At every cache hit, Nx deletes a task's outputs and copies them back. A server or a test that read them just then would
// find a file missing or half written. So tasks write to their project's dist/, and this brings over only what differs.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from './replace-file.mjs';

const sources = process.argv.slice(2, -1);
const destination = process.argv.at(-1);

function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
}

const wanted = new Map(sources.flatMap((folder) => filesIn(folder).map((name) => [name, join(folder, name)])));

for (const [name, source] of wanted) {
  const path = join(destination, name);
  const contents = readFileSync(source);
  if (!existsSync(path) || !contents.equals(readFileSync(path))) replaceFile(path, contents, statSync(source).mode);
}
for (const name of filesIn(destination)) {
  if (!wanted.has(name)) rmSync(join(destination, name));
}
