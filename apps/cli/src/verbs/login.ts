import { Option, type Command } from 'commander';
import { DEFAULT_AUDIENCE } from '@plumbline/model';
import { Client } from '../api/client';
import { ApiFailure } from '../api/failures';
import type { Whoami } from '../api/replies';
import { refusal } from '../failure';
import { readText } from '../input/text-file';
import { loginPath, readLogin, removeLogin, writeLogin } from '../login/login-file';
import { signIn } from '../login/person';
import { exchange, isInGitHubActions, jwtOfGitHubJob } from '../login/pipeline';
import { documentOf, printedData, printList } from '../output/print';
import { note, warn, write } from '../output/terminal';
import { accessRow } from '../output/views';
import { checkedUrl, isBehindSandbox, isToken, openAnonymousSession, openSession, type Session } from '../session';

interface LoginOptions {
  jwtFile?: string;
  tokenFile?: string;
  audience: string;
}

async function obtainToken(session: Session, { jwtFile, tokenFile, audience }: LoginOptions): Promise<string> {
  if (tokenFile !== undefined) return (await readText(tokenFile)).trim();
  if (jwtFile === undefined && !isInGitHubActions()) return signIn(session.api);
  const tenant = session.tenant();
  const jwt = jwtFile === undefined ? await jwtOfGitHubJob(audience) : (await readText(jwtFile)).trim();
  return exchange(session.api, tenant, jwt);
}

function warnOfNoAccess({ message }: Whoami): void {
  if (message) warn(`${message} \`plumbline whoami --claims\` shows what one can match.`);
}

function introduce({ name, admin, expiresAt }: Whoami, api: Client): void {
  const until = expiresAt ? `, until ${expiresAt}` : '';
  note(`You are ${name} at ${api.urlOf('').href}${until}.${admin ? ' You may do everything, in every tenant.' : ''}`);
}

async function login(options: LoginOptions, command: Command): Promise<void> {
  const session = openAnonymousSession(command);
  const token = await obtainToken(session, options);
  if (!isToken(token)) throw refusal('That is no token.', 'Give the token alone, on one line.');
  const api = new Client(session.api.base, token);
  const caller = await api.send<Whoami>('GET', '/v1/whoami');
  const [only, another] = new Set(caller.access.map(({ tenant }) => tenant));
  writeLogin({ url: api.base.href, token, tenant: another || !only ? session.chosen.tenant || undefined : only });
  introduce(caller, api);
  warnOfNoAccess(caller);
  note(`The login is kept in ${loginPath()}.`);
  if (process.env.PLUMBLINE_TOKEN?.trim()) warn('PLUMBLINE_TOKEN is set, and wins over this login. Unset it.');
  if (isBehindSandbox(api.base.href)) warn('In this folder, a command without a URL still goes to `plumbline dev`.');
  await printedData(session.output, caller);
}

/** The file goes first, so that a service which is away leaves no token on this machine. */
async function logout(): Promise<void> {
  const kept = readLogin();
  if (!kept) return note('Nobody is logged in.');
  removeLogin();
  const api = new Client(checkedUrl(kept.url), kept.token);
  const { ended } = await api.send<{ ended: boolean }>('POST', '/auth/logout').catch((error: unknown) => {
    if (error instanceof ApiFailure && error.status === 401) return { ended: true };
    note('The token is gone from this machine, but the service has not ended it.');
    throw error;
  });
  note(ended ? 'You are logged out.' : 'The token is gone from this machine. It stays valid until it is revoked.');
}

async function whoami({ claims }: { claims?: boolean }, command: Command): Promise<void> {
  const { api, output } = openSession(command);
  const caller = await api.send<Whoami>('GET', '/v1/whoami', { query: { claims } });
  if (await printedData(output, caller)) return;
  if (claims) return caller.claims ? write(await documentOf(caller.claims, 'json')) : note('A token has no claims.');
  warnOfNoAccess(caller);
  await printList(output, caller.access.length ? caller.access : [undefined], {
    rows: (access) => accessRow(caller, access),
  });
}

export function addLogin(program: Command): void {
  program
    .command('login')
    .description('sign in as a person, or exchange a JWT; in GitHub Actions, that of the job')
    .addOption(new Option('--jwt-file <path>', 'exchange this JWT; - is standard input').conflicts('tokenFile'))
    .option('--token-file <path>', 'keep this token instead; - is standard input')
    .option('--audience <name>', "whom GitHub is to make the job's JWT for", DEFAULT_AUDIENCE)
    .action(login);
  program.command('logout').description('end the login, and forget its token').action(logout);
  program
    .command('whoami')
    .description('show who you are, and what you may do')
    .option('--claims', 'show the claims that grants are matched with')
    .action(whoami);
}
