// Whom a command talks to, and about which tenant and workspace.
import type { Command } from 'commander';
import { Client } from './api/client';
import { DEV_TENANT, DEV_WORKSPACE, findDevInfo } from './dev/env-file';
import { EXIT, Failure, refusal } from './failure';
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

function checkedUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw refusal(`"${text}" is not an address of the service.`, 'Write it like https://plumbline.example.com.');
}

function checkedToken(token: string | undefined): string {
  if (token && /^[!-~]+$/.test(token)) return token;
  const fault = token ? 'holds a space or a character that no token has' : 'is not set';
  throw new Failure(EXIT.unavailable, `PLUMBLINE_TOKEN ${fault}.`, 'Set it to a token from `plumbline token create`.');
}

export function openSession(command: Command, { printsPlan = false } = {}): Session {
  const { url, tenant, workspace, output } = command.optsWithGlobals<GlobalOptions>();
  if (output === 'markdown' && !printsPlan) throw refusal('-o markdown is for plans and for diff-revisions.');
  const token = process.env.PLUMBLINE_TOKEN?.trim();
  if (url) return new Session(new Client(checkedUrl(url), checkedToken(token)), output, { tenant, workspace });

  // A pipeline that lost its URL must fail, not deploy to a sandbox and pass.
  const dev = process.env.CI ? undefined : findDevInfo();
  if (!dev) {
    const sandbox = process.env.CI ? '' : ' To try Plumbline, run `plumbline dev` in this folder.';
    throw refusal('No service is chosen.', `Give --url, or set PLUMBLINE_URL.${sandbox}`);
  }
  note(`No URL is set: using the \`plumbline dev\` at ${dev.url}.`);
  return new Session(new Client(checkedUrl(dev.url), checkedToken(token || dev.token)), output, {
    tenant: tenant || DEV_TENANT,
    workspace: workspace || DEV_WORKSPACE,
  });
}
