import { Option, type Command } from 'commander';
import { subscriptionFormatSchema } from '@plumbline/model';
import type { Subscription } from '../api/replies';
import { valuesByName, wholeNumber } from '../arguments';
import { EXIT, Failure, refusal } from '../failure';
import { sendFiles } from '../input/files';
import { readText, STDIN } from '../input/text-file';
import { printedData } from '../output/print';
import { note, printable, write } from '../output/terminal';
import { filterText } from '../output/views';
import { openSession, segment, type Session } from '../session';

interface AddOptions {
  filename?: string;
  format?: string;
  filter?: Map<string, string[]>;
  attention?: true;
  everything?: true;
  after?: number;
}

const routeOf = (session: Session, name: string): string => `${session.tenant()}/subscriptions/${segment(name)}`;

async function bodyOf(url: string | undefined, options: AddOptions): Promise<object> {
  const { format, filter, attention, everything, after } = options;
  if (url === undefined)
    throw refusal("The receiver's URL is missing.", 'Give it after the name, or - to read it, or the whole with -f.');
  if (filter?.has('attention')) throw refusal('attention is no filter of the history.', 'Give --attention.');
  const given = filter || attention || everything ? { ...Object.fromEntries(filter ?? []), attention } : undefined;
  return { url: url === STDIN ? await readText(STDIN) : url, format, filter: given, after };
}

/** These are options of every command, and would be taken for the subscription's. */
function refuseLookalikes(command: Command, hasReceiver: boolean): void {
  const isGiven = (name: string): boolean => command.getOptionValueSourceWithGlobals(name) === 'cli';
  if (isGiven('workspace'))
    throw refusal('A subscription belongs to the tenant.', 'For one workspace, give --filter workspace=NAME.');
  if (isGiven('url') && !hasReceiver)
    throw refusal("--url is the service's address.", "Give the receiver's URL after the subscription's name.");
}

async function add(name: string, url: string | undefined, options: AddOptions, command: Command): Promise<void> {
  const { filename } = options;
  refuseLookalikes(command, url !== undefined || filename !== undefined);
  if (url !== undefined && filename !== undefined) throw refusal('Give either a URL or -f.');
  const session = openSession(command);
  const put = (body: object): Promise<Subscription> => session.api.send('PUT', routeOf(session, name), { body });
  const subscription = await (filename === undefined ? put(await bodyOf(url, options)) : sendFiles([filename], put));
  const { format, workspaces, expiresAt, secret } = subscription;
  const filter = filterText(subscription);
  const what = { attention: 'what needs a person', '*': 'every entry' }[filter] ?? `the entries that match ${filter}`;
  const limits = (workspaces ? `, only of ${workspaces.join(', ')}` : '') + (expiresAt ? `, until ${expiresAt}` : '');
  note(`Subscription ${name} sends ${what} to ${subscription.url} as ${format}${limits}.`);
  if ((await printedData(session.output, subscription)) || !secret) return;
  note(
    `This secret verifies its signatures${format === 'slack' ? ', which Slack does not need' : ''}. It is shown only this once.`,
  );
  await write(`${printable(secret)}\n`);
}

async function test(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const answer = await session.api.send<{ status?: number; error?: string }>('POST', `${routeOf(session, name)}/test`);
  await printedData(session.output, answer);
  const { status, error } = answer;
  if (status === undefined) throw new Failure(EXIT.differs, `The receiver was not reached: ${error}.`);
  if (status >= 300)
    throw new Failure(EXIT.differs, `The receiver answers ${status}.`, 'Only 2xx counts as delivered.');
  note(`The receiver answers ${status}.`);
}

async function remove(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  await session.api.send('DELETE', routeOf(session, name));
  note(`Subscription ${name} is deleted.`);
}

export function addSubscription(program: Command): void {
  const subscription = program.command('subscription').description('send history entries to a webhook or to Slack');
  const terms = ['format', 'filter', 'attention', 'everything', 'after'];
  subscription
    .command('add <name>')
    .description('create a subscription, or replace it whole; with no filter, it sends what needs a person')
    .argument('[url]', "the receiver's; - reads it from standard input, which keeps it out of the shell's history")
    .addOption(
      new Option('-f, --filename <path>', 'the subscription as YAML or JSON, in place of the rest').conflicts(terms),
    )
    .addOption(
      new Option('--format <format>', 'cloudevents unless it is given').choices(subscriptionFormatSchema.options),
    )
    .option(
      '--filter <name=value>',
      'a filter of the history; one that is repeated means "or"',
      valuesByName('NAME=VALUE'),
    )
    .option('--attention', 'of what --filter matches, only what needs a person')
    .addOption(new Option('--everything', 'every entry of the history').conflicts(['filter', 'attention']))
    .option('--after <seq>', 'replay the entries after this one; 0 for all', wholeNumber)
    .action(add);
  subscription.command('test <name>').description('send a sample; exits 1 unless the receiver takes it').action(test);
  subscription.command('delete <name>').description('end a subscription').action(remove);
}
