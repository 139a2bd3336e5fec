import { Option, type Command } from 'commander';
import type { Grant } from '../api/replies';
import { valuesByName } from '../arguments';
import { refusal } from '../failure';
import { sendFiles } from '../input/files';
import { readText } from '../input/text-file';
import { printedData } from '../output/print';
import { note } from '../output/terminal';
import { openSession, segment } from '../session';
import { rightsOf, rightsText, withRightsOptions, type RightsOptions } from './rights';

interface GrantOptions extends RightsOptions {
  filename?: string;
  issuer?: string;
  audience?: string;
  jwksFile?: string;
  match?: Map<string, string[]>;
}

const TERMS = ['issuer', 'audience', 'jwksFile', 'match', 'role', 'only', 'namespace', 'expires'];

async function readKeys(path: string): Promise<unknown> {
  const text = await readText(path);
  try {
    return JSON.parse(text);
  } catch {
    throw refusal(`${path} is not JSON.`, "For a cluster's keys, run `kubectl get --raw /openid/v1/jwks`.");
  }
}

async function bodyOf(options: GrantOptions): Promise<object> {
  const { issuer, audience, jwksFile, match } = options;
  if (!match)
    throw refusal('Nothing says whom the grant is for.', 'Give --match CLAIM=GLOB, or the whole grant with -f.');
  const conditions = [...match].map(([claim, globs]) => [claim, globs.length > 1 ? globs : globs[0]]);
  const jwks = jwksFile === undefined ? undefined : await readKeys(jwksFile);
  return { issuer, audience, jwks, match: Object.fromEntries(conditions), ...rightsOf(options) };
}

async function create(name: string, options: GrantOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const route = `${session.tenant()}/grants/${segment(name)}`;
  const put = (body: object): Promise<Grant> => session.api.send('PUT', route, { body });
  const grant = await (options.filename === undefined
    ? put(await bodyOf(options))
    : sendFiles([options.filename], put));
  const whom = grant.issuer ? `JWTs of ${grant.issuer}` : 'people';
  note(
    `Grant ${name} gives matching ${whom} ${rightsText(grant)}${grant.expiresAt ? `, until ${grant.expiresAt}` : ''}.`,
  );
  await printedData(session.output, grant);
}

async function remove(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  await session.api.send('DELETE', `${session.tenant()}/grants/${segment(name)}`);
  note(`Grant ${name} is deleted.`);
}

export function addGrant(program: Command): void {
  const grant = program
    .command('grant')
    .description('give a role to people or to pipelines, by the claims of their JWTs');
  const creating = grant
    .command('create <name>')
    .description('create a grant, or replace it whole')
    .addOption(
      new Option('-f, --filename <path>', 'the grant as YAML or JSON, in place of the other options').conflicts(TERMS),
    )
    .option(
      '--match <claim=glob>',
      'all claims must match; one that is repeated, any of its globs',
      valuesByName('CLAIM=GLOB'),
    )
    .option('--issuer <url>', "the JWTs' issuer; without one, the grant is for people who sign in")
    .option('--audience <name>', 'whom the JWTs must be for; with an issuer, plumbline unless it is given')
    .option('--jwks-file <path>', 'the public keys of an issuer that the service cannot reach');
  withRightsOptions(creating).action(create);
  grant.command('delete <name>').description('end a grant, and all that it has given, at once').action(remove);
}
