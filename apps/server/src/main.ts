import 'reflect-metadata';
import { messageOf } from '@plumbline/model';
import { isUnavailable } from '@plumbline/store';
import { Command, Option } from 'commander';
import { ROLES } from './app';
import { migrateCommand, rekeyCommand } from './maintenance';
import { serve } from './serve';

function explain(error: unknown): string {
  // Connecting to a host name with several addresses fails with an AggregateError, whose own message is empty.
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return isUnavailable(error) ? `cannot use the Postgres of PLUMBLINE_DATABASE_URL: ${cause}` : cause;
}

const exitWith =
  <Options>(command: (options: Options) => Promise<number>) =>
  async (options: Options) =>
    process.exit(await command(options));

const program = new Command('plumbline').exitOverride(({ exitCode }) => process.exit(exitCode && 2));
program
  .command('serve')
  .description('Run the service, on the servers that the PLUMBLINE_* settings name')
  .addOption(new Option('--role <role>', 'what this replica does').choices(Object.keys(ROLES)).default('all'))
  .option('--paused', 'first pause every workspace, as after restoring a backup')
  .action(exitWith(serve));
program
  .command('migrate')
  .description("Bring the database's schema up to date")
  .option('--check', 'change nothing, and exit 1 if a migration is pending')
  .action(exitWith(migrateCommand));
program
  .command('rekey')
  .description('Encrypt all stored data again under the first key')
  .option('--check', 'change nothing, and exit 1 if another key is still needed')
  .action(exitWith(rekeyCommand));

program.parseAsync().catch((error: unknown) => {
  console.error(`plumbline: ${explain(error)}`);
  process.exit(1);
});
