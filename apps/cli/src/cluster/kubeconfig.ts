// The user's kubeconfig, cut down to one context and with its files inlined. The service judges what is left.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { refusal } from '../failure';
import { readBytes, readText } from '../input/text-file';

type Fields = Record<string, unknown>;
type Section = 'cluster' | 'user' | 'context';

interface File {
  folder: string;
  config: Fields;
}

export interface Access {
  /** The context's name. */
  name: string;
  cluster: Fields;
  user: Fields;
}

const INLINED = ['certificate-authority', 'client-certificate', 'client-key'];

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** As kubectl looks for them. */
function pathsOf(explicit: string | undefined): string[] {
  if (explicit) return [explicit];
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const wanted = listed.length > 0 ? listed : [join(homedir(), '.kube/config')];
  const found = wanted.filter((path) => existsSync(path));
  if (found.length > 0) return found;
  throw refusal(`There is no kubeconfig at ${wanted.join(', ')}.`, 'Name one with --kubeconfig.');
}

async function readConfig(path: string): Promise<File> {
  const text = await readText(path);
  const { loadAll } = await import('js-yaml');
  try {
    return { folder: dirname(resolve(path)), config: loadAll(text).find(isFields) ?? {} };
  } catch (error) {
    // The parser's own message quotes the file, credentials and all.
    const { line = 0 } = (error as { mark?: { line: number } }).mark ?? {};
    throw refusal(`${path} is not valid YAML at line ${line + 1}.`, 'Correct it, or name another with --kubeconfig.');
  }
}

function entriesOf(files: File[], section: Section): { name: unknown; fields: Fields; folder: string }[] {
  return files.flatMap(({ folder, config }) =>
    [config[`${section}s`]]
      .flat()
      .filter(isFields)
      .map(({ name, [section]: fields }) => ({ name, folder, fields: isFields(fields) ? fields : {} })),
  );
}

/** The first file that has the name wins. */
function lookUp(files: File[], section: Section, name: unknown): { fields: Fields; folder: string } {
  const entries = entriesOf(files, section);
  const found = entries.find((entry) => entry.name === name);
  if (found) return found;
  const known = entries.map((entry) => String(entry.name)).join(', ') || 'none';
  const message = name ? `The kubeconfig has no ${section} "${String(name)}".` : `The kubeconfig names no ${section}.`;
  throw refusal(message, `Its ${section}s: ${known}. Choose a context with --context, or a file with --kubeconfig.`);
}

async function inlined({ fields, folder }: { fields: Fields; folder: string }): Promise<Fields> {
  const { tokenFile, extensions, ...result } = fields;
  for (const name of INLINED) {
    const path = result[name];
    delete result[name];
    if (typeof path !== 'string' || !path) continue;
    result[`${name}-data`] ??= (await readBytes(resolve(folder, path))).toString('base64');
  }
  if (typeof tokenFile === 'string' && tokenFile) result.token = (await readText(resolve(folder, tokenFile))).trim();
  const { exec } = result;
  if (isFields(exec) && String(exec.command).includes('/')) {
    result.exec = { ...exec, command: resolve(folder, String(exec.command)) };
  }
  return result;
}

export async function readAccess(options: { kubeconfig?: string; context?: string }): Promise<Access> {
  const files = await Promise.all(pathsOf(options.kubeconfig).map(readConfig));
  const name = options.context ?? files.map(({ config }) => config['current-context']).find(Boolean);
  const context = lookUp(files, 'context', name).fields;
  return {
    name: String(name),
    cluster: await inlined(lookUp(files, 'cluster', context.cluster)),
    user: await inlined(lookUp(files, 'user', context.user)),
  };
}

export function kubeconfigOf({ name, cluster, user }: Access): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  });
}
