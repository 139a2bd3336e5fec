// The options by which a token or a grant says what it allows.
import { Option, type Command } from 'commander';
import { roleSchema, type Rights } from '@plumbline/model';
import { futureTime, repeated } from '../arguments';

export interface RightsOptions {
  role: Rights['role'];
  only?: string[];
  namespace?: string[];
  expires?: string;
}

export function withRightsOptions(command: Command): Command {
  return command
    .addOption(new Option('--role <role>', 'what it may do').choices(roleSchema.options).default('viewer'))
    .option('--only <workspace>', 'limit it to this workspace; may be repeated', repeated)
    .option('-n, --namespace <glob>', 'limit a viewer or an editor to these namespaces; may be repeated', repeated)
    .option('--expires <time>', 'end it at this time, or after this long, such as 720h', futureTime);
}

export function rightsOf({ role, only, namespace, expires }: RightsOptions): Rights & { expiresAt?: string } {
  return { role, workspaces: only, namespaces: namespace, expiresAt: expires };
}

/** `the role editor in every workspace`. */
export function rightsText({ role, workspaces, namespaces }: Rights): string {
  const limit = namespaces ? `, in the namespaces ${namespaces.join(', ')}` : '';
  return `the role ${role} in ${workspaces?.join(', ') ?? 'every workspace'}${limit}`;
}
