import type { Command } from 'commander';
import type { Tenant } from '../api/replies';
import { wholeNumber } from '../arguments';
import { confirm, yesOption } from '../input/confirm';
import { printedData } from '../output/print';
import { note } from '../output/terminal';
import { openSession } from '../session';

interface LimitOptions {
  maxWorkspaces?: number;
  maxChildren?: number;
  maxRate?: number;
}

async function create(name: string, options: LimitOptions, command: Command): Promise<void> {
  const session = openSession(command);
  // A PUT replaces, and running this again must not lift the limits.
  const before = await session.api.find<Tenant>(session.tenant(name));
  const limits = {
    workspaces: options.maxWorkspaces ?? before?.limits.workspaces,
    children: options.maxChildren ?? before?.limits.children,
    requestsPerSecond: options.maxRate ?? before?.limits.requestsPerSecond,
  };
  const tenant = await session.api.send<Tenant>('PUT', session.tenant(name), { body: { limits } });
  const next = `Next: plumbline --tenant ${name} token create NAME --role owner`;
  note(
    before ? `Tenant ${name} exists, and keeps the limits that were not given.` : `Tenant ${name} is created. ${next}`,
  );
  await printedData(session.output, tenant);
}

async function remove(name: string, { yes }: { yes?: boolean }, command: Command): Promise<void> {
  const session = openSession(command);
  await confirm(`This deletes tenant ${name}, with its tokens, grants and blueprints.`, yes);
  await session.api.send('DELETE', session.tenant(name));
  note(`Tenant ${name} is deleted.`);
}

export function addTenant(program: Command): void {
  const tenant = program.command('tenant').description('create or delete a tenant, with the admin token');
  tenant
    .command('create <name>')
    .description('create a tenant, or change its limits')
    .option('--max-workspaces <count>', 'limit its workspaces', wholeNumber)
    .option('--max-children <count>', 'limit its children', wholeNumber)
    .option('--max-rate <count>', 'limit its requests a second', wholeNumber)
    .action(create);
  tenant
    .command('delete <name>')
    .description('delete a tenant that has no workspace')
    .addOption(yesOption())
    .action(remove);
}
