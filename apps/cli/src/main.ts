#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';

const load = createRequire(__filename);
if (['serve', 'migrate', 'rekey'].includes(process.argv[2] ?? '')) load('./server.js');
else {
  const program = new Command('plumbline');
  program
    .command('dev')
    .option('--dir <folder>', 'where state is kept', '.plumbline')
    .option('--port <number>', "the service's port", Number, 8080)
    .option('--servers-only')
    .action(async (options) => {
      await (load('./dev.js') as typeof import('./dev/main')).dev(options);
      process.exit();
    });
  void program.parseAsync();
}
