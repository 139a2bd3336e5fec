// The verbs that look back at earlier revisions.
import type { Command } from 'commander';
import type { Plan, RevisionDiff } from '@plumbline/model';
import type { Composition } from '../api/replies';
import { wholeNumber } from '../arguments';
import { EXIT } from '../failure';
import { printPlan, printReport, rowsOf } from '../plans/print-plan';
import { entriesOf, specEntries, tallyOf } from '../plans/report';
import { openSession } from '../session';
import { followUp } from './apply';
import { fullOption, PLAN_SILENCE_MS } from './plan';
import { confirmPruneOption, explainPrune } from './submission';
import { timeoutOption, waitOption, type WaitOptions } from './wait';

export interface RollbackOptions extends WaitOptions {
  to: number;
  adopt?: boolean;
  confirmPrune?: boolean;
  dryRun?: boolean;
  full?: boolean;
}

export function withRollbackOptions(parent: Command, lister: string): Command {
  return parent
    .command('rollback <name>')
    .description("make an earlier revision's spec the newest, in the current mode")
    .requiredOption('--to <generation>', `one from \`${lister}\``, wholeNumber)
    .option('--adopt', 'take over objects that already exist')
    .addOption(confirmPruneOption())
    .option('--dry-run', 'only show the plan')
    .addOption(fullOption().implies({ dryRun: true }))
    .addOption(waitOption())
    .addOption(timeoutOption());
}

async function rollback(name: string, options: RollbackOptions, command: Command): Promise<void> {
  const { to: generation, adopt, confirmPrune, dryRun, full } = options;
  const session = openSession(command, { printsPlan: dryRun });
  const route = `${session.composition(name)}/rollback`;
  const body = { generation, adopt };
  if (dryRun) {
    const plan = await session.api.send<Plan>('POST', `${route}/plan`, {
      body,
      query: { full },
      silenceMs: PLAN_SILENCE_MS,
    });
    return printPlan(session, name, plan, confirmPrune);
  }
  const rolling = session.api.send<Composition>('POST', route, { body, query: { confirmPrune } });
  await followUp(session, await rolling.catch(explainPrune), options, async () => false);
}

async function diffRevisions(
  name: string,
  from: number,
  to: number,
  { full }: { full?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command, { printsPlan: true });
  const { workspace = '' } = session.chosen;
  const diff = await session.api.send<RevisionDiff>('GET', `${session.composition(name)}/revisions/${to}/diff`, {
    query: { from, full },
  });
  const { changes, omittedChanges, items } = diff;
  const tally = [changes.length && 'the spec changes', tallyOf(items)].filter(Boolean).join(', ') || 'no differences';
  const sections = [
    {
      entries: [...(await specEntries('the spec', changes, omittedChanges)), ...(await entriesOf(items, workspace))],
      remarks: [],
      tally,
    },
  ];
  const subject = `${name} in ${workspace}, from generation ${from} to ${to}`;
  await printReport(session.output, { subject, preface: [], sections }, diff, rowsOf({ items, changes }, workspace));
  if (changes.length || items.length) process.exitCode = EXIT.differs;
}

export function addRevisions(program: Command): void {
  withRollbackOptions(program, 'plumbline get revisions NAME').action(rollback);
  program
    .command('diff-revisions')
    .description("compare two of a composition's revisions")
    .argument('<name>', 'the composition')
    .argument('<from>', 'a generation', wholeNumber)
    .argument('<to>', 'another', wholeNumber)
    .addOption(fullOption())
    .action(diffRevisions);
}
