import { Option, type Command } from 'commander';
import type { FleetPlan, FleetSpec } from '@plumbline/model';
import type { Fleet, FleetMember, Revision } from '../api/replies';
import { repeated } from '../arguments';
import { confirm, yesOption } from '../input/confirm';
import { counted } from '../output/cells';
import { printedData, printList, type Row } from '../output/print';
import { note, warn } from '../output/terminal';
import { fleetRow, revisionRow } from '../output/views';
import { printFleetPlan } from '../plans/print-plan';
import { fateText, isNews } from '../plans/report';
import { openSession, type Session } from '../session';
import { checkDeploys } from './apply';
import { fateOf, orphanOption } from './delete';
import { submitFleet } from './fleet-submission';
import { soakText, waitForFleet } from './fleet-wait';
import { fullOption, PLAN_SILENCE_MS } from './plan';
import { withRollbackOptions, type RollbackOptions } from './revisions';
import { explainPrune, withSubmissionOptions, type SubmissionOptions } from './submission';
import type { WaitOptions } from './wait';

type Written = Fleet & { spec: FleetSpec };

interface PlanOptions {
  full?: boolean;
  only?: string[];
}

const onlyOption = (): Option =>
  new Option('--only <workspace>', 'plan only this member; may be repeated').argParser(repeated);

/** All fleets, or the members of one. */
export async function getFleets(session: Session, name: string | undefined): Promise<void> {
  const { api, output } = session;
  if (name === undefined)
    return printList(output, await api.list<Fleet>(`${session.tenant()}/fleets`), { rows: fleetRow });
  const fleet = await api.send<Fleet>('GET', session.fleet(name));
  const { members, soak } = fleet.status;
  const hasStages = members.some(({ stage }) => stage);
  const rows = ({ workspace, stage, state, message, keptBy }: FleetMember): Row => ({
    ...{ workspace, state, message: message ?? (keptBy && `a ${keptBy} keeps an edit standing`) },
    ...(hasStages && { stage }),
  });
  await printList(output, members, { rows, none: 'It selects no workspace.' }, fleet);
  if (soak) note(`The pending members wait: ${soakText(soak)}.`);
}

async function followUp(
  session: Session,
  fleet: Written,
  options: WaitOptions,
  namesMode: () => Promise<boolean>,
): Promise<void> {
  const { name, generation, status, spec, accepted = [] } = fleet;
  const selected = counted(status.members.length - status.unmatched.length, 'workspace');
  note(`Fleet ${name} is at generation ${generation}, for ${selected}. See \`plumbline get fleets ${name}\`.`);
  for (const { name: stage } of spec.rollout?.stages ?? [])
    if (!status.members.some((member) => member.stage === stage))
      warn(`Stage ${stage} has no member, so nothing waits for it.`);
  for (const one of accepted.filter(isNews)) warn(`${one.child.workspace}: ${fateText(one)}`);
  await printedData(session.output, fleet);
  await checkDeploys(`Fleet ${name}`, spec.composition.mode, options, namesMode);
  if (options.wait) await waitForFleet(session, fleet, options.timeout);
}

async function apply(name: string, options: SubmissionOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const { reply, namesMode } = await submitFleet<Written>(
    session,
    name,
    { method: 'PUT', route: session.fleet(name) },
    options,
  );
  await followUp(session, reply, options, namesMode);
}

async function plan(name: string, options: SubmissionOptions & PlanOptions, command: Command): Promise<void> {
  const session = openSession(command, { printsPlan: true });
  const query = { full: options.full, workspace: options.only };
  const call = { method: 'POST', route: `${session.fleet(name)}/plan`, query, silenceMs: PLAN_SILENCE_MS };
  const { reply } = await submitFleet<FleetPlan>(session, name, call, options);
  await printFleetPlan(session, name, reply, options.confirmPrune);
}

async function rollback(
  name: string,
  options: RollbackOptions & PlanOptions & { skipSoak?: boolean },
  command: Command,
): Promise<void> {
  const { to: generation, adopt, skipSoak, confirmPrune, dryRun, full, only } = options;
  const session = openSession(command, { printsPlan: dryRun });
  const route = `${session.fleet(name)}/rollback`;
  const body = { generation, adopt, skipSoak };
  if (dryRun) {
    const call = { body, query: { full, workspace: only }, silenceMs: PLAN_SILENCE_MS };
    return printFleetPlan(
      session,
      name,
      await session.api.send<FleetPlan>('POST', `${route}/plan`, call),
      confirmPrune,
    );
  }
  const fleet = await session.api.send<Written>('POST', route, { body, query: { confirmPrune } }).catch(explainPrune);
  await followUp(session, fleet, options, async () => false);
}

async function revisions(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const items = await session.api.list<Revision & { complete: boolean }>(`${session.fleet(name)}/revisions`);
  await printList(session.output, items, { rows: (one) => ({ ...revisionRow(one), complete: one.complete }) });
}

async function remove(
  name: string,
  { orphan, yes }: { orphan?: boolean; yes?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  await confirm(`This deletes fleet ${name} and its compositions in every workspace, and ${fateOf(orphan)}.`, yes);
  await session.api.send('DELETE', session.fleet(name), { query: { children: orphan ? 'orphan' : undefined } });
  note(`Fleet ${name} is being deleted. It is gone once its compositions are.`);
}

export function addFleet(program: Command): void {
  const fleet = program.command('fleet').description('roll one composition out to many workspaces');
  withSubmissionOptions(
    fleet.command('apply').description('create a fleet, or replace its spec or its manifests'),
    'fleet',
  ).action(apply);
  withSubmissionOptions(fleet.command('plan').description('show what apply would change in each member'), 'fleet')
    .addOption(fullOption())
    .addOption(onlyOption())
    .action(plan);
  fleet.command('revisions <name>').description("list a fleet's revisions, newest first").action(revisions);
  withRollbackOptions(fleet, 'plumbline fleet revisions NAME')
    .option('--skip-soak', 'start each stage as soon as the one before is ready')
    .addOption(onlyOption().implies({ dryRun: true }))
    .action(rollback);
  fleet
    .command('delete <name>')
    .description('delete a fleet, its compositions and their children')
    .addOption(orphanOption())
    .addOption(yesOption())
    .action(remove);
}
