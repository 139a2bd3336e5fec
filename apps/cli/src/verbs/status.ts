import type { Command } from 'commander';
import type { Condition } from '@plumbline/model';
import type { AcceptedEdit, Child, Composition, HookRun } from '../api/replies';
import { counted } from '../output/cells';
import { documentOf, printList, tableOf, type Row } from '../output/print';
import { printable, write } from '../output/terminal';
import { childRow, hookRow } from '../output/views';
import { openSession } from '../session';
import { acceptedRow } from './accepted';

function conditionRow({ type, status, reason, lastTransitionTime, message }: Condition): Row {
  return { condition: type, status, reason, age: new Date(lastTransitionTime), message };
}

function headingOf({ name, workspace, generation, mode, childCount, owner, deletion, status }: Composition): string {
  const facts = [
    `generation ${generation}`,
    `mode ${mode}`,
    counted(childCount, 'child', 'children'),
    owner && `written by ${owner.type} ${owner.name}`,
    owner?.consumer && `of consumer ${owner.consumer.path ?? owner.consumer.cluster}`,
    deletion && 'being deleted',
    status.observedGeneration < generation && `conditions as of generation ${status.observedGeneration}`,
  ];
  return `${printable(`${name} in ${workspace}: ${facts.filter(Boolean).join(', ')}`)}\n`;
}

async function status(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const route = session.composition(name);
  const { spec, ...composition } = await session.api.send<Composition & { spec: unknown }>('GET', route);
  const { conditions, outputs } = composition.status;
  const [children, hooks, accepted] = await Promise.all([
    session.api.list<Child>(`${route}/children`),
    session.api.list<HookRun>(`${route}/hooks`),
    session.api.list<AcceptedEdit>(`${route}/accepted`),
  ]);
  const troubled = children.filter(({ ready, drift, heldUntil, warnings }) => !ready || drift || heldUntil || warnings);
  if (session.output !== 'table') {
    return printList(
      session.output,
      conditions,
      { rows: conditionRow },
      { ...composition, children: troubled, hooks, accepted },
    );
  }
  // One error is the message of several conditions, of its child and of its hook. It is printed with the first of them.
  const once = (row: Row, among = conditions): Row => {
    const { message } = row;
    const first = typeof message === 'string' && among.find((one) => one.message.includes(message));
    return first ? { ...row, message: `see ${first.type}` } : row;
  };
  const conditionRows = conditions.map((one, at) => once(conditionRow(one), conditions.slice(0, at)));
  const parts = [headingOf(composition), await tableOf(conditionRows)];
  const hasWaves = troubled.some(({ wave }) => wave !== undefined);
  const rowOf = (child: Child): Row => {
    const { message, ...row } = childRow(child, composition.workspace);
    const whole = { ...row, ...(hasWaves && { wave: child.wave }), message };
    return child.state === 'failed' ? once(whole) : whole;
  };
  if (troubled.length > 0) parts.push(await tableOf(troubled.map(rowOf)));
  if (hooks.length > 0) parts.push(await tableOf(hooks.map((run) => once(hookRow(run, composition.workspace)))));
  if (accepted.length > 0) parts.push(await tableOf(accepted.map((edit) => acceptedRow(edit, composition.workspace))));
  if (Object.keys(outputs ?? {}).length > 0) parts.push(await documentOf({ outputs }, 'yaml'));
  await write(parts.join('\n'));
}

export function addStatus(program: Command): void {
  program
    .command('status <name>')
    .description("show a composition's conditions, hooks and accepted edits, and the children that need attention")
    .action(status);
}
