import type { Command } from 'commander';
import type { Token } from '../api/replies';
import { refusal } from '../failure';
import { printedData } from '../output/print';
import { note, printable, write } from '../output/terminal';
import { openSession, segment, type Session } from '../session';
import { rightsOf, rightsText, withRightsOptions, type RightsOptions } from './rights';

async function create(name: string, options: RightsOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const body = { name, ...rightsOf(options) };
  const created = await session.api.send<{ token: string }>('POST', `${session.tenant()}/tokens`, { body });
  note(`Token ${name} has ${rightsText(body)}. It is shown only this once.`);
  if (!(await printedData(session.output, created))) await write(`${printable(created.token)}\n`);
}

/** The API knows a token by its id, and people by its name. */
export async function findToken(session: Session, name: string): Promise<Token> {
  const tokens = await session.api.list<Token>(`${session.tenant()}/tokens`);
  const token = tokens.find((one) => one.name === name || one.id === name);
  if (!token) throw refusal(`There is no token "${name}".`, '`plumbline get tokens` lists them.');
  return token;
}

async function revoke(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const token = await findToken(session, name);
  await session.api.send('DELETE', `${session.tenant()}/tokens/${segment(token.id)}`);
  note(`Token ${token.name} is revoked.`);
}

export function addToken(program: Command): void {
  const token = program.command('token').description("create or revoke a tenant's token");
  withRightsOptions(token.command('create <name>').description('create a token, and print it')).action(create);
  token.command('revoke <name>').description('end a token at once').action(revoke);
}
