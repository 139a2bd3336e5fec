import type { Command } from 'commander';
import type { Condition } from '@plumbline/model';
import type { Child, Composition, HookRun } from '../api/replies';
import { counted } from '../output/cells';
import { documentOf, printList, tableOf, type Row } from '../output/print';
import { printable, write } from '../output/terminal';
import { childRow, hookRow } from '../output/views';
import { openSession } from '../session';

function conditionRow({ type, status, reason, lastTransitionTime, message }: Condition): Row {
  return { condition: type, status, reason, age: new Date(lastTransitionTime), message };
}

function headingOf({ name, workspace, generation, mode, childCount, owner, deletion, status }: Composition): string {
  const facts = [
    `generation ${generation}`,
    `mode ${mode}`,
    counted(childCount, 'child', 'children'),
    owner && `written by ${owner.type} ${owner.name}`,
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
  const [children, hooks] = await Promise.all([
    session.api.list<Child>(`${route}/children`),
    session.api.list<HookRun>(`${route}/hooks`),
  ]);
  const troubled = children.filter(({ ready, drift }) => !ready || drift);
  if (session.output !== 'table') {
    return printList(session.output, conditions, { rows: conditionRow }, { ...composition, children: troubled, hooks });
  }
  const parts = [headingOf(composition), await tableOf(conditions.map(conditionRow))];
  const hasWaves = troubled.some(({ wave }) => wave !== undefined);
  const rowOf = (child: Child): Row => {
    const { message, ...row } = childRow(child, composition.workspace);
    return { ...row, ...(hasWaves && { wave: child.wave }), message };
  };
  if (troubled.length > 0) parts.push(await tableOf(troubled.map(rowOf)));
  if (hooks.length > 0) parts.push(await tableOf(hooks.map((run) => hookRow(run, composition.workspace))));
  if (Object.keys(outputs ?? {}).length > 0) parts.push(await documentOf({ outputs }, 'yaml'));
  await write(parts.join('\n'));
}

export function addStatus(program: Command): void {
  program
    .command('status <name>')
    .description("show a composition's conditions, its hooks, and the children that are not ready or have drifted")
    .action(status);
}
