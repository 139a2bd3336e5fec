// An entry as a CloudEvent in structured mode. The attributes stay in the body, since the signature covers no header.
import { idOf, placeOf, type Message, type Sender, type Told } from './message';

/** `sequence` is compared as text. */
const SEQUENCE_DIGITS = 20;

/** Without the fields that can be large. */
function abridgedOf({ changes = [], omittedChanges = 0, object, kept, users, ...rest }: Told): Told {
  const named = users?.map(({ groups, ...user }) => user);
  return { ...rest, users: named, omittedChanges: changes.length + omittedChanges || undefined };
}

export function cloudEventOf({ tenant }: Sender, entry: Told, { abridged = false } = {}): Message {
  const { type, time, seq } = entry;
  const event = {
    specversion: '1.0',
    id: idOf(entry),
    source: `/v1/tenants/${tenant}`,
    type: `dev.plumbline.${type}`,
    subject: placeOf(entry) || undefined,
    time,
    sequence: String(seq).padStart(SEQUENCE_DIGITS, '0'),
    abridged: abridged || undefined,
    datacontenttype: 'application/json',
    data: abridged ? abridgedOf(entry) : entry,
  };
  return { id: event.id, contentType: 'application/cloudevents+json', body: JSON.stringify(event) };
}
