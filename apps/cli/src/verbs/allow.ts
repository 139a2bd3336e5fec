import type { Command } from 'commander';
import { jsonEqual, type AllowRule, type DriftRecord, type Spec } from '@plumbline/model';
import type { Composition } from '../api/replies';
import { confirm, yesOption } from '../input/confirm';
import { documentOf } from '../output/print';
import { note, write } from '../output/terminal';
import { openSession, segment } from '../session';
import { recordRoute } from './record-ids';

async function allow(
  id: string,
  { yes, dryRun }: { yes?: boolean; dryRun?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  const { api, output } = session;
  const record = await recordRoute(session, id);
  const { workspace, composition: name } = await api.send<DriftRecord>('GET', record);
  const { rule } = await api.send<{ rule: AllowRule }>('GET', `${record}/rule`);
  await write(await documentOf({ drift: { allow: [rule] } }, output === 'json' ? 'json' : 'yaml'));
  if (dryRun) return;

  const route = `${session.workspace(workspace)}/compositions/${segment(name)}`;
  const { etag, spec } = await api.send<{ etag: string; spec: Spec }>('GET', route);
  const rules = spec.drift?.allow ?? [];
  if (rules.some((one) => jsonEqual(one, rule))) return note(`${name} has this rule already.`);
  // A rule deletes nothing and can be taken out again, so a script need not say --yes.
  if (process.stdin.isTTY) await confirm(`With this rule, such edits of ${name} are not reverted.`, yes);
  const call = { body: { drift: { allow: [...rules, rule] } }, headers: { 'if-match': etag } };
  const { generation } = await api.send<Composition>('PATCH', route, call);
  note(`The rule is added, in generation ${generation}. If a pipeline gives ${name} its spec, put the rule there too.`);
}

export function addAllow(program: Command): void {
  program
    .command('allow <id>')
    .description('show the allow rule that settles a drift record, and add it')
    .option('--dry-run', 'only show it')
    .addOption(yesOption())
    .action(allow);
}
