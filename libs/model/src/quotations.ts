// Takes known values out of a server's message, and cuts it to length. Only the ends that stay are searched.
import { readingsOf, withOneReplacement, type Reading } from './escapes';
import { MASK } from './mask';
import { storableText } from './text';

const MAX_MESSAGE_LENGTH = 800;
/** More than is shown, because a mask is shorter than most of what it replaces. */
const END_LENGTH = 1000;
const MIN_SPELLING_LENGTH = 4;

/** How CEL, and Go's `%v` and `%#v`, list bytes. */
function byteListsOf(bytes: Buffer): string[] {
  return [bytes.join(', '), bytes.join(' '), Array.from(bytes, (byte) => `0x${byte.toString(16)}`).join(', ')];
}

/** The ways in which an API server or a webhook may quote a value, escapes aside, as far as they fit into `length`. */
function spellingsOf(value: string, length: number, mayListBytes: boolean): Set<string> {
  const bytes = Buffer.from(value);
  const forms = [bytes, Buffer.from(value, 'base64'), Buffer.from(bytes.toString('base64'))];
  const spellings = forms
    .filter((form) => form.length <= 3 * length)
    .flatMap((form) => [withOneReplacement(form.toString()), ...(mayListBytes ? byteListsOf(form) : [])]);
  return new Set(spellings.filter((spelling) => spelling.length >= MIN_SPELLING_LENGTH));
}

/** A stretch of the text, and which of its characters belong to a quotation. */
class Stretch {
  private readonly hidden: Uint8Array;
  /** Where the stretch lies in each reading. */
  private readonly views: (Reading & { first: number; last: number })[];

  constructor(
    private readonly text: string,
    readings: Reading[],
    private readonly start: number,
    end: number,
  ) {
    this.hidden = new Uint8Array(end - start);
    this.views = readings.map((reading) => ({
      ...reading,
      first: reading.origins.findLastIndex((origin) => origin <= start),
      last: reading.origins.findLastIndex((origin) => origin < end),
    }));
  }

  /** A quotation also counts where it begins before the stretch, or ends after it. */
  hide(spelling: string): void {
    for (const { text, origins, first, last } of this.views) {
      const from = Math.max(0, first - spelling.length + 1);
      const around = text.slice(from, last + spelling.length);
      for (let at = around.indexOf(spelling); at >= 0; at = around.indexOf(spelling, at + spelling.length)) {
        const begins = origins[from + at]!;
        const ends = origins[from + at + spelling.length]!;
        this.hidden.fill(1, Math.max(0, begins - this.start), Math.max(0, ends - this.start));
      }
    }
  }

  toString(): string {
    const shown = (isHidden: number, at: number): string => {
      if (!isHidden) return this.text[this.start + at]!;
      return this.hidden[at - 1] ? '' : MASK;
    };
    return Array.from(this.hidden, shown).join('');
  }
}

/** The server quotes a whole value before it says what is wrong with it, so a long text loses its middle. */
export function withoutQuotations(text: string, values: Iterable<string>): string {
  const { length } = text;
  const readings = readingsOf(text);
  const stretch = (start: number, end: number): Stretch => new Stretch(text, readings, start, end);
  const stretches =
    length > 2 * END_LENGTH ? [stretch(0, END_LENGTH), stretch(length - END_LENGTH, length)] : [stretch(0, length)];
  const mayListBytes = /\d,? \d|, 0x/.test(text);
  for (const value of values) {
    for (const spelling of spellingsOf(value, length, mayListBytes)) for (const one of stretches) one.hide(spelling);
  }
  const redacted = stretches.join('…');
  const half = MAX_MESSAGE_LENGTH / 2 - 1;
  const isLong = redacted.length > MAX_MESSAGE_LENGTH;
  return storableText(isLong ? `${redacted.slice(0, half)}…${redacted.slice(-half)}` : redacted, MAX_MESSAGE_LENGTH);
}
