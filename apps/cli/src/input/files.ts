// The files of `-f`, as one body. Nothing is parsed here: the service does that, and its refusals name lines.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Option } from 'commander';
import { ApiFailure } from '../api/failures';
import { repeated } from '../arguments';
import { refusal } from '../failure';
import { readBytes, readText, STDIN } from './text-file';

export interface Body {
  bytes: Uint8Array;
  /** Rewrites the locations in a refusal as locations in the files. */
  locate(message: string): string;
}

const LOCATION = /\bdocument \d+, line (\d+)/g;

export function fileOption(what: string): Option {
  return new Option('-f, --filename <path>', `${what}: a file, a folder, or - for standard input; may be repeated`)
    .argParser(repeated)
    .makeOptionMandatory();
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
const shown = (path: string): string => (path === STDIN ? 'standard input' : path);

/** Subfolders count: a file that is left out in silence would have its children pruned. */
function filesIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => !name.startsWith('.'));
  const paths = names.sort().map((name) => join(folder, name));
  return paths.flatMap((path) => {
    if (isFolder(path)) return filesIn(path);
    return /\.(ya?ml|json)$/i.test(path) ? [path] : [];
  });
}

function expanded(path: string): string[] {
  if (path === STDIN || !isFolder(path)) return [path];
  const files = filesIn(path);
  if (files.length === 0) throw refusal(`${path} holds no .yaml, .yml or .json file.`, 'Check the path.');
  const kustomization = files.find((file) => /(^|[\\/])kustomization\.ya?ml$/.test(file));
  if (!kustomization) return files;
  throw refusal(`${kustomization} is for kustomize, not a manifest.`, 'Give its folder to -k.');
}

/** Each file may have an encoding of its own, so they are joined as text. */
async function joined(paths: string[]): Promise<Body> {
  const files: { path: string; text: string; firstLine: number }[] = [];
  let firstLine = 1;
  for (const path of paths) {
    const text = (await readText(path)).replace(/\r\n?/g, '\n').replace(/(?<=[^\n])$/, '\n');
    files.push({ path, text, firstLine });
    firstLine += text.split('\n').length;
  }
  const location = (_: string, line: string): string => {
    const file = files.findLast((one) => one.firstLine <= Number(line));
    return file ? `${shown(file.path)}, line ${Number(line) - file.firstLine + 1}` : `line ${line}`;
  };
  return {
    bytes: Buffer.from(files.map(({ text }) => text).join('---\n')),
    locate: (message) => message.replace(LOCATION, location),
  };
}

async function readBody(paths: string[], asUtf8: boolean): Promise<Body> {
  const [first = STDIN, ...others] = paths.flatMap(expanded);
  if (others.length > 0 || asUtf8) return joined([first, ...others]);
  return { bytes: await readBytes(first), locate: (message) => message.replace(LOCATION, `${shown(first)}, $&`) };
}

/** Passes the files' bytes to `send`. If the service refuses them, the message names the file. */
export async function sendFiles<T>(
  paths: string[],
  send: (bytes: Uint8Array) => Promise<T>,
  { asUtf8 = false } = {},
): Promise<T> {
  const body = await readBody(paths, asUtf8);
  if (body.bytes.length === 0) {
    throw refusal(`${paths.map(shown).join(', ')} is empty.`, 'Check what was meant to write it. Nothing was sent.');
  }
  return send(body.bytes).catch((error: unknown) => {
    if (error instanceof ApiFailure) error.message = body.locate(error.message);
    throw error;
  });
}
