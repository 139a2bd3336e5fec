import { Option, type Command } from 'commander';
import type { Plan } from '@plumbline/model';
import { printPlan } from '../plans/print-plan';
import { openSession } from '../session';
import { submitComposition, withCompositionOptions, type CompositionOptions } from './composition-submission';

/** A plan sends a dry run for each child that changes, and answers only at the end. */
export const PLAN_SILENCE_MS = 15 * 60_000;

export const fullOption = (): Option =>
  new Option('--full', 'show each child that is to be created whole, and larger changes');

async function plan(name: string, options: CompositionOptions & { full?: boolean }, command: Command): Promise<void> {
  const session = openSession(command, { printsPlan: true });
  const call = {
    method: 'POST',
    route: `${session.composition(name)}/plan`,
    query: { full: options.full },
    silenceMs: PLAN_SILENCE_MS,
  };
  const { reply } = await submitComposition<Plan>(session, name, call, options);
  await printPlan(session, name, reply, options.confirmPrune);
}

export function addPlan(program: Command): void {
  withCompositionOptions(program.command('plan').alias('diff').description('show what apply would change'))
    .addOption(fullOption())
    .action(plan);
}
