import type { Command } from 'commander';
import type { Change, Plan, PlanItem } from '@plumbline/model';
import { EXIT, refusal } from '../failure';
import { childName, counted, valuesOf } from '../output/cells';
import { printList, type View } from '../output/print';
import { colorsFor, note, printable, write } from '../output/terminal';
import { openSession } from '../session';
import { submit, withSubmissionOptions, type SubmissionOptions } from './submission';

type Action = PlanItem['action'];

/** In the order of the summary. */
const ACTIONS: Record<Action, { sign: string; color: 'green' | 'yellow' | 'red' | 'dim'; tally: string }> = {
  create: { sign: '+', color: 'green', tally: 'to create' },
  update: { sign: '~', color: 'yellow', tally: 'to update' },
  adopt: { sign: '>', color: 'yellow', tally: 'to adopt' },
  prune: { sign: '-', color: 'red', tally: 'to prune' },
  release: { sign: '<', color: 'yellow', tally: 'to release' },
  hook: { sign: '*', color: 'yellow', tally: 'to run as hooks' },
  conflict: { sign: '!', color: 'red', tally: 'in conflict' },
  invalid: { sign: '!', color: 'red', tally: 'invalid' },
  unknown: { sign: '?', color: 'yellow', tally: 'not yet known' },
  skip: { sign: ' ', color: 'dim', tally: 'skipped' },
  unchanged: { sign: ' ', color: 'dim', tally: 'unchanged' },
};

const CSV: View<PlanItem> = {
  rows: ({ child, action, restartsPods, message, changes, omittedChanges }) =>
    (changes.length > 0 ? changes : [undefined]).map((change) => ({
      ...{ workspace: child.workspace, child: childName(child), action, restartsPods, message },
      path: change?.path,
      from: JSON.stringify(change?.foundExcerpt ?? change?.found),
      to: JSON.stringify(change?.expectedExcerpt ?? change?.expected),
      omittedChanges,
    })),
};

function lineOf(change: Change): string {
  const { found, expected } = valuesOf(change);
  return `${change.path}  ${found} -> ${expected}`;
}

function linesOf(
  { child, action, restartsPods, wave, message, changes, omittedChanges }: PlanItem,
  home?: string,
): string[] {
  if (action === 'unchanged' && !message) return [];
  const { sign, color } = ACTIONS[action];
  const inWave = wave === undefined || action === 'hook' ? '' : `, wave ${wave}`;
  const heading = `${sign} ${childName(child, home)}  ${action}${restartsPods ? ', restarts pods' : ''}${inWave}`;
  const details = [...changes.map(lineOf), ...(omittedChanges ? [`and ${omittedChanges} more`] : [])];
  return [
    colorsFor(process.stdout)[color](printable(heading)),
    ...[...details, ...(message ? [message] : [])].map((detail) => `    ${printable(detail)}`),
  ];
}

function planText({ items }: Plan, home?: string): string {
  const tallies = Object.entries(ACTIONS).flatMap(([action, { tally }]) => {
    const count = items.filter((item) => item.action === action).length;
    return count > 0 ? [`${count} ${tally}`] : [];
  });
  const uncompared = items.filter((item) => item.uncompared).length;
  if (uncompared > 0) tallies.push(`${uncompared} not fully compared`);
  return `${[...items.flatMap((item) => linesOf(item, home)), tallies.join(', ')].join('\n')}\n`;
}

async function plan(name: string, options: SubmissionOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const { reply: result } = await submit<Plan>(session, 'POST', `${session.composition(name)}/plan`, options);
  if (session.output === 'table') await write(planText(result, session.chosen.workspace));
  else await printList(session.output, result.items, CSV, result);

  for (const wait of result.waitsFor ?? []) note(`The revision would wait for ${wait}.`);
  if (result.needsConfirmPrune && !options.confirmPrune) {
    note('This drops more than half of the children, so `apply` needs --confirm-prune.');
  }
  const refused = result.items.filter(({ action }) => action === 'invalid' || action === 'conflict');
  if (refused.length > 0) {
    const message = `${counted(refused.length, 'child', 'children')} cannot be applied.`;
    throw refusal(message, 'The plan gives the cause for each. An object that nobody owns is taken over with --adopt.');
  }
  if (result.items.some(({ action }) => action !== 'unchanged' && action !== 'skip')) process.exitCode = EXIT.differs;
}

export function addPlan(program: Command): void {
  withSubmissionOptions(program.command('plan').alias('diff').description('show what apply would change')).action(plan);
}
