// Where `plumbline login` keeps the service's address and the token.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { isObject, messageOf } from '@plumbline/model';
import { refusal } from '../failure';
import { writePrivateJson } from '../private-file';

export interface Login {
  url: string;
  token: string;
  /** The one to use where none is chosen. */
  tenant?: string;
}

export function loginPath(): string {
  const { GITHUB_ACTIONS, RUNNER_TEMP, XDG_CONFIG_HOME = '' } = process.env;
  // A runner may outlast its job, and empties this folder between jobs.
  const home = (GITHUB_ACTIONS === 'true' && RUNNER_TEMP) || XDG_CONFIG_HOME;
  return join(isAbsolute(home) ? home : join(homedir(), '.config'), 'plumbline', 'login.json');
}

function parseLogin(text: string): Login | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    const { url, token, tenant } = isObject(parsed) ? parsed : {};
    if (typeof url !== 'string' || typeof token !== 'string') return undefined;
    return { url, token, tenant: typeof tenant === 'string' ? tenant : undefined };
  } catch {
    return undefined; // The parser's message would quote the token.
  }
}

/** Undefined where nobody is logged in. */
export function readLogin(): Login | undefined {
  const advice = 'Delete it, and run `plumbline login` again.';
  let text: string;
  try {
    text = readFileSync(loginPath(), 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw refusal(`Cannot read the login: ${messageOf(error)}.`, advice);
  }
  const login = parseLogin(text);
  if (!login) throw refusal(`${loginPath()} is damaged.`, advice);
  return login;
}

export function writeLogin(login: Login): void {
  const path = loginPath();
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writePrivateJson(path, login);
  } catch (error) {
    throw refusal(
      `Cannot keep the login: ${messageOf(error)}.`,
      'Set XDG_CONFIG_HOME to a folder that you may write to.',
    );
  }
}

export function removeLogin(): void {
  rmSync(loginPath(), { force: true });
}
