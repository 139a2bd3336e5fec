import type { Command } from 'commander';
import type { Mode } from '@plumbline/model';
import type { Composition } from '../api/replies';
import { EXIT, Failure } from '../failure';
import { printedData } from '../output/print';
import { note, warn } from '../output/terminal';
import { fateText, isNews } from '../plans/report';
import { openSession, type Session } from '../session';
import { submitComposition, withCompositionOptions, type CompositionOptions } from './composition-submission';
import { waitForRollout, type WaitOptions } from './wait';

/** A pipeline must not pass for a deploy where nothing is applied, unless that is what it has asked for. */
export async function checkDeploys(
  subject: string,
  mode: Mode,
  { wait }: WaitOptions,
  namesMode: () => Promise<boolean>,
): Promise<void> {
  if (mode !== 'observe' || (await namesMode())) return;
  const message = `${subject} is in mode observe, so nothing is applied.`;
  const advice = 'The revision is stored. Apply with --mode revert to deploy it, or --mode observe to compare only.';
  if (wait) throw new Failure(EXIT.unfinished, message, advice);
  note(`${message} ${advice}`);
}

/** What follows a new revision, whichever verb has made it. */
export async function followUp(
  session: Session,
  composition: Composition,
  options: WaitOptions,
  namesMode: () => Promise<boolean>,
): Promise<void> {
  const { name, workspace, generation, mode, accepted = [] } = composition;
  note(`${name} in ${workspace} is at generation ${generation}.`);
  for (const one of accepted.filter(isNews)) warn(fateText(one, workspace));
  await printedData(session.output, composition);
  await checkDeploys(name, mode, options, namesMode);
  await waitForRollout(session, composition, options);
}

async function apply(name: string, options: CompositionOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const call = { method: 'PUT', route: session.composition(name) };
  const { reply, namesMode } = await submitComposition<Composition>(session, name, call, options);
  await followUp(session, reply, options, namesMode);
}

async function reconcile(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  await session.api.send('POST', `${session.composition(name)}/reconcile`, { body: {} });
  note(`A pass over ${name} is queued.`);
}

export function addApply(program: Command): void {
  withCompositionOptions(program.command('apply').description('create a composition, or replace its manifests')).action(
    apply,
  );
  program.command('reconcile <name>').description('ask for a pass over a composition now').action(reconcile);
}
