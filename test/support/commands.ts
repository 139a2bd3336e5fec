import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onCleanUp } from './clean-up';

export const ROOT = join(__dirname, '../..');
export const CLI = join(ROOT, 'dist/plumbline.js');

export interface RunOptions {
  /** Added to our own. Undefined unsets. */
  env?: NodeJS.ProcessEnv;
  stdin?: string | Uint8Array;
  cwd?: string;
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Our environment without the developer's own settings, plus `env`. */
export function environment(env?: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // Loading NODE_EXTRA_CA_CERTS can take a third of a command's time.
  const isSetting = (name: string) =>
    /^(PLUMBLINE_(?!CACHE_DIR)|OTEL_|KUBECONFIG|FORCE_COLOR|NODE_EXTRA_CA_CERTS|GITHUB_ACTIONS|ACTIONS_ID_)/.test(name);
  const own = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isSetting(name)));
  // No folder has this path, so no command finds the developer's login.
  return { ...own, XDG_CONFIG_HOME: join(ROOT, 'dist/no-config'), ...env };
}

/** Runs a program to its end. A failure is a result, not an error. */
export async function run(path: string, args: string[], { env, stdin, cwd }: RunOptions = {}): Promise<Result> {
  const child = spawn(path, args, { cwd, env: environment(env) });
  onCleanUp(() => child.kill('SIGKILL'));
  child.stdin.on('error', () => {}).end(stdin);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

/** Runs the built `plumbline` command. A string is split at its spaces. */
export function plumbline(args: string | string[], options?: RunOptions): Promise<Result> {
  return run(process.execPath, [CLI, ...(typeof args === 'string' ? args.split(' ') : args)], options);
}
