// What `apply` and `plan` have in common.
import { Option, type Command } from 'commander';
import { ApiFailure } from '../api/failures';
import { refusal } from '../failure';
import { fileOption, sendFiles } from '../input/files';
import type { Session } from '../session';
import { timeoutOption, waitOption, type WaitOptions } from './wait';

export interface SubmissionOptions extends WaitOptions {
  filename: string[];
  namespace?: string;
  mode?: string;
  adopt?: boolean;
  confirmPrune?: boolean;
  source?: string;
}

export const confirmPruneOption = (): Option =>
  new Option('--confirm-prune', 'agree to drop more than half of the children');

/** `plan` takes the flags for waiting too, so that a pipeline can give both verbs one line. */
export function withSubmissionOptions(command: Command): Command {
  const plans = command.name() === 'plan';
  return command
    .argument('<name>', 'the composition')
    .addOption(fileOption("manifests, or a composition's spec"))
    .option('-n, --namespace <name>', 'for objects that name none')
    .addOption(new Option('--mode <mode>', 'what happens on drift').choices(['revert', 'report', 'observe']))
    .option('--adopt', 'take over objects that already exist')
    .addOption(confirmPruneOption())
    .option('--source <text>', 'where this came from, such as a commit; it is copied into the history')
    .addOption(waitOption().hideHelp(plans))
    .addOption(timeoutOption().hideHelp(plans));
}

/** The service speaks of its query parameters, and the user has flags. */
export function withConfirmFlags(message: string): string {
  return message.replace(/confirm(Prune|Breaking)=true/g, (_, what: string) => `--confirm-${what.toLowerCase()}`);
}

export function explainPrune(error: unknown): never {
  if (!(error instanceof ApiFailure && error.message.includes('confirmPrune'))) throw error;
  const advice = 'Nothing was stored. `plumbline plan` shows what would go.';
  throw refusal(withConfirmFlags(error.message), advice);
}

export function submit<T>(
  session: Session,
  method: string,
  route: string,
  options: SubmissionOptions,
): Promise<{ reply: T; sent: Uint8Array }> {
  const { filename, namespace, mode, adopt, confirmPrune, source } = options;
  const query = { namespace, mode, adopt, confirmPrune, source };
  return sendFiles(filename, async (body) => ({
    reply: await session.api.send<T>(method, route, { body, query }),
    sent: body,
  })).catch(explainPrune);
}
