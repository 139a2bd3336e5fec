// The verbs that start a rollout.
import type { Command } from 'commander';
import type { Composition } from '../api/replies';
import { wholeNumber } from '../arguments';
import { EXIT, Failure } from '../failure';
import { isWholeSpec } from '../input/whole-spec';
import { printedData } from '../output/print';
import { note } from '../output/terminal';
import { openSession, type Session } from '../session';
import { confirmPruneOption, explainPrune, submit, withSubmissionOptions, type SubmissionOptions } from './submission';
import { timeoutOption, waitForRollout, waitOption, type WaitOptions } from './wait';

/** `asksToObserve` is called only for a composition that observes. */
async function followUp(
  session: Session,
  composition: Composition,
  options: WaitOptions,
  asksToObserve: () => Promise<boolean> | boolean,
): Promise<void> {
  const { name, workspace, generation, mode } = composition;
  note(`${name} in ${workspace} is at generation ${generation}.`);
  await printedData(session.output, composition);
  if (mode === 'observe' && !(await asksToObserve())) {
    const message = `${name} is in mode observe, so nothing is applied.`;
    const advice = 'The revision is stored. Apply with --mode revert to deploy it, or --mode observe to compare only.';
    if (options.wait) throw new Failure(EXIT.unfinished, message, advice);
    note(`${message} ${advice}`);
  }
  await waitForRollout(session, name, generation, options);
}

async function apply(name: string, options: SubmissionOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const { reply, sent } = await submit<Composition>(session, 'PUT', session.composition(name), options);
  await followUp(
    session,
    reply,
    options,
    () => options.mode === 'observe' || (sent !== undefined && isWholeSpec(sent)),
  );
}

async function rollback(
  name: string,
  options: WaitOptions & { to: number; adopt?: boolean; confirmPrune?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  const { to: generation, adopt, confirmPrune } = options;
  const call = { body: { generation, adopt }, query: { confirmPrune } };
  const rolling = session.api.send<Composition>('POST', `${session.composition(name)}/rollback`, call);
  await followUp(session, await rolling.catch(explainPrune), options, () => false);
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
    .description("make an earlier revision's spec the newest, in the current mode")
    .requiredOption('--to <generation>', 'one from `plumbline get revisions NAME`', wholeNumber)
    .option('--adopt', 'take over objects that already exist')
    .addOption(confirmPruneOption())
    .addOption(waitOption())
    .addOption(timeoutOption())
    .action(rollback);
  program.command('reconcile <name>').description('ask for a pass over a composition now').action(reconcile);
}
