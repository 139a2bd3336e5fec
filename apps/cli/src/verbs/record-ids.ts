import type { DriftRecord } from '@plumbline/model';
import { refusal } from '../failure';
import { SHORT_ID_LENGTH } from '../output/cells';
import { segment, type Session } from '../session';

const UUID_LENGTH = 36;

/** Tables show the start of an id, and that is enough where it is unique. */
export async function wholeRecordId(session: Session, id: string): Promise<string> {
  const records = `${session.tenant()}/drift`;
  if (id.length >= UUID_LENGTH) return segment(id);
  const matches: string[] = [];
  for await (const record of session.api.items<DriftRecord>(records)) {
    if (id && record.id.startsWith(id)) matches.push(record.id);
    // What a table shows is too long to repeat by chance, so the search can end.
    if (matches.length === (id.length < SHORT_ID_LENGTH ? 2 : 1)) break;
  }
  if (matches.length === 1) return matches[0]!;
  const fault = matches.length === 0 ? 'No drift record has' : 'Several drift records have';
  throw refusal(`${fault} an id that starts with "${id}".`, 'Take the id from `plumbline drift`.');
}

export async function recordRoute(session: Session, id: string): Promise<string> {
  return `${session.tenant()}/drift/${await wholeRecordId(session, id)}`;
}
