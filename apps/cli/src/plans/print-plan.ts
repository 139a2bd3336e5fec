// Prints a plan in the chosen format, and sets the exit code that a pipeline goes by.
import { firstFew, groupBy, type FleetPlan, type MemberPlan, type Plan, type PlanItem } from '@plumbline/model';
import { EXIT, refusal } from '../failure';
import { childName, counted } from '../output/cells';
import { printList, type Format, type Row } from '../output/print';
import { note, write } from '../output/terminal';
import type { Session } from '../session';
import { planMarkdown } from './markdown';
import { entriesOf, sectionOf, specEntries, tallyOf, type Report, type Section } from './report';
import { planText } from './text';

const MEMBERS_NAMED = 10;

function planRows({ child, action, restartsPods, message, changes, omittedChanges, warnings }: PlanItem): Row[] {
  return (changes.length > 0 ? changes : [undefined]).map((change) => ({
    ...{ workspace: child.workspace, child: childName(child), action, restartsPods, message },
    path: change?.path,
    from: JSON.stringify(change?.foundExcerpt ?? change?.found),
    to: JSON.stringify(change?.expectedExcerpt ?? change?.expected),
    omittedChanges,
    warnings: warnings?.join('; '),
  }));
}

/** The changes of the spec itself come as those of a child of the kind `Spec`. */
export function rowsOf({ items, changes }: Pick<Plan, 'items' | 'changes'>, workspace = ''): Row[] {
  const child = { workspace, apiVersion: '', kind: 'Spec', name: '' };
  const own: PlanItem[] = changes?.length ? [{ child, action: 'update', changes, restartsPods: false }] : [];
  return [...own, ...items].flatMap(planRows);
}

/** `data` is what JSON and YAML show, and `rows` what CSV does. */
export async function printReport(format: Format, report: Report, data: unknown, rows: Row[]): Promise<void> {
  if (format === 'table') return write(planText(report));
  if (format === 'markdown') return write(planMarkdown(report));
  await printList(format, rows, { rows: (row) => row }, data);
  for (const { title, remarks } of report.sections)
    for (const remark of remarks) note(title ? `${title}: ${remark}` : remark);
}

function judge(
  items: PlanItem[],
  verdict = (count: number): string => `${counted(count, 'child', 'children')} cannot be applied.`,
): void {
  const refused = items.filter(({ action }) => action === 'invalid' || action === 'conflict');
  if (refused.length > 0) throw refusal(verdict(refused.length));
  if (items.some(({ action }) => action !== 'unchanged' && action !== 'skip')) process.exitCode = EXIT.differs;
}

export async function printPlan(
  { output, chosen }: Session,
  name: string,
  plan: Plan,
  isConfirmed?: boolean,
): Promise<void> {
  const sections = [await sectionOf(plan, chosen.workspace, isConfirmed)];
  const report = { subject: `${name} in ${chosen.workspace}`, preface: [], sections };
  await printReport(output, report, plan, output === 'csv' ? rowsOf(plan, chosen.workspace) : []);
  if (plan.changes) process.exitCode = EXIT.differs;
  judge(plan.items);
}

export async function printDeletionPlan({ output, chosen }: Session, name: string, plan: Plan): Promise<void> {
  const { items, paused } = plan;
  const section = {
    entries: await entriesOf(items, chosen.workspace),
    remarks: paused ? [`The deletion would wait: ${paused}.`] : [],
    tally: tallyOf(items) || 'no children',
  };
  const report = { subject: `deleting ${name} in ${chosen.workspace}`, preface: [], sections: [section] };
  await printReport(output, report, plan, output === 'csv' ? rowsOf(plan, chosen.workspace) : []);
  judge(items, () => 'A delete hook cannot run, and would hold the deletion.');
}

const namesOf = (members: MemberPlan[]): string => firstFew(members, MEMBERS_NAMED, ({ workspace }) => workspace);

/** Two members have the same plan if it reads the same, each in its own workspace. */
function likenessOf({ workspace, plan, error }: MemberPlan): string {
  return JSON.stringify([plan, error], (key, value: unknown) => {
    const child = key === 'child' ? (value as Partial<PlanItem['child']> | null) : undefined;
    return child?.workspace === workspace ? { ...child, workspace: '' } : value;
  });
}

async function sectionOfMembers(members: MemberPlan[], isConfirmed: boolean | undefined): Promise<Section> {
  const { workspace, plan, error = '', skipped } = members[0]!;
  const title = `${counted(members.length, 'member')}: ${namesOf(members)}`;
  if (plan) return { title, ...(await sectionOf(plan, workspace, isConfirmed)) };
  return { title, entries: [], remarks: [error], tally: skipped ? 'the rollout goes on without it' : 'not planned' };
}

function orderOf(members: MemberPlan[]): string[] {
  if (!members.some(({ stage }) => stage)) return members.length ? [] : ['The fleet selects no workspace.'];
  const stages = [...groupBy(members, ({ stage }) => stage)];
  return stages.map(([stage, all], at) => `${at + 1}. ${stage ? `stage ${stage}` : 'the rest'}: ${namesOf(all)}`);
}

export async function printFleetPlan(
  { output }: Session,
  name: string,
  data: FleetPlan,
  isConfirmed?: boolean,
): Promise<void> {
  const { items: members, changes, unmatched, emptyStages = [] } = data;
  const remarks = [
    ...(unmatched
      ? [`It would no longer select ${firstFew(unmatched, MEMBERS_NAMED)}, where its composition stays as it is.`]
      : []),
    ...emptyStages.map((stage) => `Stage ${stage} has no member, so nothing waits for it.`),
  ];
  const own = {
    entries: await specEntries('the fleet', changes),
    remarks,
    tally: changes ? 'the fleet changes' : 'the fleet stays',
  };
  const sections: Section[] = changes || remarks.length ? [own] : [];
  for (const alike of groupBy(members, likenessOf).values()) sections.push(await sectionOfMembers(alike, isConfirmed));
  const memberRows = ({ workspace: member, stage, plan }: MemberPlan): Row[] =>
    (plan ? rowsOf(plan, member) : []).map((row) => ({ member, stage, ...row }));
  const report = { subject: `fleet ${name}`, preface: orderOf(members), sections };
  await printReport(output, report, data, output === 'csv' ? members.flatMap(memberRows) : []);
  // Nothing says that a member without a plan is unchanged.
  if (changes || members.some(({ plan, error, skipped }) => plan?.changes || (error && !skipped)))
    process.exitCode = EXIT.differs;
  judge(members.flatMap(({ plan }) => plan?.items ?? []));
}
