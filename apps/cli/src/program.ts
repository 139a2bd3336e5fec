import { Command, CommanderError, Option } from 'commander';
import { messageOf } from '@plumbline/model';
import { packageVersion } from './bundles';
import { EXIT, Failure } from './failure';
import { FORMATS } from './output/print';
import { complain, printable } from './output/terminal';
import { addAccepted } from './verbs/accepted';
import { addAllow } from './verbs/allow';
import { addApply } from './verbs/apply';
import { addBlueprint } from './verbs/blueprint';
import { addCompletion } from './verbs/completion';
import { addConfirmPrune } from './verbs/confirm-prune';
import { addDelete } from './verbs/delete';
import { addDrift } from './verbs/drift';
import { addFleet } from './verbs/fleet';
import { addGet } from './verbs/get';
import { addGrant } from './verbs/grant';
import { addHistory } from './verbs/history';
import { addLocal } from './verbs/local';
import { addLogin } from './verbs/login';
import { addPause } from './verbs/pause';
import { addPlan } from './verbs/plan';
import { addRevisions } from './verbs/revisions';
import { addStatus } from './verbs/status';
import { addSubscription } from './verbs/subscription';
import { addTenant } from './verbs/tenant';
import { addToken } from './verbs/token';
import { addWorkspace } from './verbs/workspace';

const GROUPS = {
  'Compositions:': [addApply, addPlan, addRevisions, addStatus, addGet, addPause, addConfirmPrune, addDelete],
  'Drift and history:': [addDrift, addAccepted, addAllow, addHistory, addSubscription],
  'Signing in:': [addLogin],
  'Administration:': [addWorkspace, addTenant, addToken, addGrant, addBlueprint, addFleet],
  'Running Plumbline:': [addLocal, addCompletion],
};

const AFTERWORD = `
The token comes from PLUMBLINE_TOKEN, or else from \`plumbline login\`. With no URL, a \`plumbline dev\`
that runs in this folder is used, or else the service of the login.

Exit codes: 0 done, 1 differences or drift, 2 bad usage or refused input, 3 stalled,
4 timed out, paused or superseded, 5 not authorized, or the server failed or cannot be reached.`;

function createProgram(): Command {
  const program = new Command('plumbline')
    .description('Keeps objects in Kubernetes true to what was declared, and records every edit.')
    .addOption(new Option('--url <url>', "the service's address").env('PLUMBLINE_URL'))
    .addOption(new Option('--tenant <name>', 'the tenant').env('PLUMBLINE_TENANT'))
    .addOption(new Option('-w, --workspace <name>', 'the workspace').env('PLUMBLINE_WORKSPACE'))
    .addOption(
      new Option('-o, --output <format>', 'how data is printed; markdown is for plans')
        .choices(FORMATS)
        .default('table'),
    )
    .addHelpText('after', AFTERWORD)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
    .showHelpAfterError('Add --help to see the usage.')
    .helpCommand(false)
    .exitOverride();
  for (const [heading, verbs] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of verbs) add(program);
  }
  program.command('version').description('print the version (also --version)').action(printVersion);
  return program;
}

function printVersion(): void {
  console.log(packageVersion());
}

/** Where commander would read the arguments otherwise than people mean them. */
function disambiguated(args: string[]): string[] {
  // As an option of the program, this would swallow the --version of `blueprint publish`.
  if (args[0] === '--version') return ['version'];
  // `--wait shop` names a composition, not what to wait for.
  return args.map((arg, i) =>
    arg === '--wait' && !/^(ready|applied)$/.test(args[i + 1] ?? '') ? '--wait=ready' : arg,
  );
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.refused;
  const failure =
    error instanceof Failure
      ? error
      : new Failure(EXIT.unavailable, messageOf(error), 'Check that the client and the service are of one release.');
  complain(failure);
  return failure.exitCode;
}

export async function runClient(args: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) =>
    process.exit(error.code === 'EPIPE' ? undefined : exitCodeOf(error)),
  );
  try {
    await createProgram().parseAsync(disambiguated(args), { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeOf(error);
  }
}
