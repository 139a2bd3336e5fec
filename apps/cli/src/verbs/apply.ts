// The verbs that start a rollout.
import type { Command } from 'commander';
import type { Composition } from '../api/replies';
import { wholeNumber } from '../arguments';
import { printedData } from '../output/print';
import { note } from '../output/terminal';
import { openSession, type Session } from '../session';
import { confirmPruneOption, explainPrune, submit, withSubmissionOptions, type SubmissionOptions } from './submission';
import { timeoutOption, waitForRollout, waitOption, type WaitOptions } from './wait';

async function followUp(session: Session, composition: Composition, options: WaitOptions): Promise<void> {
  const { name, workspace, generation } = composition;
  note(`${name} in ${workspace} is at generation ${generation}.`);
  await printedData(session.output, composition);
  await waitForRollout(session, name, generation, options);
}

async function apply(name: string, options: SubmissionOptions, command: Command): Promise<void> {
  const session = openSession(command);
  await followUp(session, await submit<Composition>(session, 'PUT', session.composition(name), options), options);
}

async function rollback(
  name: string,
  options: WaitOptions & { to: number; confirmPrune?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  const call = { body: { generation: options.to }, query: { confirmPrune: options.confirmPrune } };
  const rolling = session.api.send<Composition>('POST', `${session.composition(name)}/rollback`, call);
  await followUp(session, await rolling.catch(explainPrune), options);
}

async function reconcile(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  await session.api.send('POST', `${session.composition(name)}/reconcile`, { body: {} });
  note(`A pass over ${name} is queued.`);
}

export function addApply(program: Command): void {
  withSubmissionOptions(program.command('apply').description('create a composition, or replace its manifests')).action(
    apply,
  );
  program
    .command('rollback <name>')
    .description("make an earlier revision's spec the newest")
    .requiredOption('--to <generation>', 'one from `plumbline get revisions NAME`', wholeNumber)
    .addOption(confirmPruneOption())
    .addOption(waitOption())
    .addOption(timeoutOption())
    .action(rollback);
  program.command('reconcile <name>').description('ask for a pass over a composition now').action(reconcile);
}
