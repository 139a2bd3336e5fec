// Whom a command talks to, and about which tenant and workspace.
import type { Command } from 'commander';
import { Client } from './api/client';
import { DEV_TENANT, DEV_WORKSPACE, findDevInfo, type DevInfo } from './dev/env-file';
import { EXIT, Failure, refusal } from './failure';
import { readLogin, type Login } from './login/login-file';
import type { Format } from './output/print';
import { note } from './output/terminal';

interface GlobalOptions {
  url?: string;
  tenant?: string;
  workspace?: string;
  output: Format;
}

/** A name as one part of a route. `..` or a slash would make it another route. */
export function segment(name: string): string {
  if (/^[a-z0-9][a-z0-9.-]*$/.test(name)) return name;
  throw refusal(`"${name}" is not a name.`, 'Names are made of lower-case letters, digits and hyphens.');
}

function required(name: string | undefined, what: 'tenant' | 'workspace'): string {
  if (name) return segment(name);
  throw refusal(`No ${what} is chosen.`, `Give --${what}, or set PLUMBLINE_${what.toUpperCase()}.`);
}

export class Session {
  constructor(
    readonly api: Client,
    readonly output: Format,
    readonly chosen: { tenant?: string; workspace?: string },
  ) {}

  /** The routes of things, by default of the chosen ones. */
  tenant(name = this.chosen.tenant): string {
    return `/v1/tenants/${required(name, 'tenant')}`;
  }

  workspace(name = this.chosen.workspace): string {
    return `${this.tenant()}/workspaces/${required(name, 'workspace')}`;
  }

  fleet(name: string): string {
    return `${this.tenant()}/fleets/${segment(name)}`;
  }

  composition(name: string): string {
    return `${this.workspace()}/compositions/${segment(name)}`;
  }
}

export function checkedUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw refusal(`"${text}" is not an address of the service.`, 'Write it like https://plumbline.example.com.');
}

export const isToken = (text: string): boolean => /^[!-~]+$/.test(text);

function checkedToken(token: string | undefined): string {
  if (token && isToken(token)) return token;
  const fault = token ? 'holds a space or a character that no token has' : 'is not set';
  const advice = 'Set it to a token from `plumbline token create`, or run `plumbline login` for this URL.';
  throw new Failure(EXIT.unavailable, `PLUMBLINE_TOKEN ${fault}.`, advice);
}

/** A service's address, with what it stands in for where the options and the environment give nothing. */
interface Service {
  url: string;
  token?: string;
  tenant?: string;
  workspace?: string;
}

const addressOf = (url: string): string => new Client(checkedUrl(url)).urlOf('/').href;

/** A login's token goes to no other service than its own. */
function loginAt(url: string): Login | undefined {
  const login = readLogin();
  return login && addressOf(login.url) === addressOf(url) ? login : undefined;
}

/** A pipeline that lost its URL must fail, not deploy to a sandbox and pass. */
const findSandbox = (): DevInfo | undefined => (process.env.CI ? undefined : findDevInfo());

/** Whether a command that is given no URL would go to a sandbox, and not to the service at this one. */
export function isBehindSandbox(url: string): boolean {
  const dev = findSandbox();
  return dev !== undefined && addressOf(dev.url) !== addressOf(url);
}

/** A sandbox comes before a login elsewhere, so that what is tried out in its folder does not land in production. */
function defaultService(): Service {
  const dev = findSandbox();
  if (dev) {
    const login = loginAt(dev.url);
    note(`No URL is set: using the \`plumbline dev\` at ${dev.url}${login ? ', with your login' : ''}.`);
    const { token, tenant = DEV_TENANT } = login ?? { token: dev.token };
    return { url: dev.url, token, tenant, workspace: DEV_WORKSPACE };
  }
  const login = readLogin();
  if (login) return login;
  const sandbox = process.env.CI ? '' : ' To try Plumbline, run `plumbline dev` in this folder.';
  throw refusal('No service is chosen.', `Give --url, or set PLUMBLINE_URL.${sandbox}`);
}

function sessionWith(service: Service, token: string | undefined, options: GlobalOptions): Session {
  const chosen = { tenant: options.tenant || service.tenant, workspace: options.workspace || service.workspace };
  return new Session(new Client(checkedUrl(service.url), token), options.output, chosen);
}

export function openSession(command: Command, { printsPlan = false } = {}): Session {
  const options = command.optsWithGlobals<GlobalOptions>();
  const { url, output } = options;
  if (output === 'markdown' && !printsPlan) throw refusal('-o markdown is for plans and for diff-revisions.');
  const token = process.env.PLUMBLINE_TOKEN?.trim();
  // With both set, the login is not even read.
  const service = url ? ((token ? undefined : loginAt(url)) ?? { url }) : defaultService();
  checkedUrl(service.url);
  return sessionWith(service, checkedToken(token || service.token), options);
}

/** For signing in, which sends no token. */
export function openAnonymousSession(command: Command): Session {
  const options = command.optsWithGlobals<GlobalOptions>();
  return sessionWith(options.url ? { url: options.url } : defaultService(), undefined, options);
}
