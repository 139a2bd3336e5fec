// The verbs that run Plumbline on this machine.
import { delimiter, dirname } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { messageOf } from '@plumbline/model';
import { wholeNumber } from '../arguments';
import { loadDev, SERVER_VERBS } from '../bundles';
import { DEFAULT_DIR, DEV_TENANT, DEV_WORKSPACE, findDevInfo, readDevInfo } from '../dev/env-file';
import type { DevOptions } from '../dev/main';
import { EXIT, refusal } from '../failure';
import { printedData, type Format } from '../output/print';
import { write } from '../output/terminal';
import { shellWord } from '../shell';

function port(value: string): number {
  if (wholeNumber(value) > 65_535) throw new InvalidArgumentError('Give a port up to 65535.');
  return Number(value);
}

async function dev(options: DevOptions): Promise<void> {
  try {
    await loadDev().dev(options);
    process.exit(EXIT.done);
  } catch (error) {
    // Its errors may end in some lines of a server's log.
    console.error(`error: ${messageOf(error)}`);
    process.exit(EXIT.unavailable);
  }
}

async function env({ dir }: { dir?: string }, command: Command): Promise<void> {
  const info = dir ? readDevInfo(dir) : findDevInfo();
  if (!info) {
    const advice = 'Start one with `plumbline dev` and wait until it is ready, or name its state folder with --dir.';
    throw refusal(`No \`plumbline dev\` is running in ${dir ?? 'this folder'}.`, advice);
  }
  const variables = {
    PLUMBLINE_URL: info.url,
    PLUMBLINE_TOKEN: info.token,
    PLUMBLINE_TENANT: DEV_TENANT,
    PLUMBLINE_WORKSPACE: DEV_WORKSPACE,
    KUBECONFIG: info.kubeconfig,
  };
  if (await printedData(command.optsWithGlobals<{ output: Format }>().output, variables)) return;
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${shellWord(value)}`);
  const path = `PATH=${shellWord(dirname(info.kubectl))}${delimiter}"$PATH"`;
  // The semicolons keep the lines apart under an unquoted `eval $(…)`.
  await write([...settings, path].map((setting) => `export ${setting};\n`).join(''));
}

export function addLocal(program: Command): void {
  program
    .command('dev')
    .description('run the service with a sandbox cluster, all on this machine')
    .option('--dir <folder>', 'where state is kept across restarts', DEFAULT_DIR)
    .option('--port <number>', "the service's port; 0 takes a free one", port, 8080)
    .addOption(new Option('--demo', 'fill it with applications, drift and a rollout').conflicts('serversOnly'))
    .option('--servers-only', 'start all but the service')
    .action(dev);
  program
    .command('env')
    .description('print exports for a running dev: eval "$(plumbline env)"')
    .option('--dir <folder>', "that dev's state folder")
    .action(env);
  // As the first argument, these go to the server before any parsing.
  for (const [verb, description] of Object.entries(SERVER_VERBS)) {
    program
      .command(verb)
      .description(description)
      .allowUnknownOption()
      .allowExcessArguments()
      .action(() => {
        throw refusal(`${verb} takes none of the client's options.`, `See \`plumbline ${verb} --help\`.`);
      });
  }
}
