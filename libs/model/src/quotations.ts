// Takes known values out of a server's message, and cuts it to length. Only the ends that stay are searched.
import { MASK } from './mask';
import { storableText } from './text';

const MAX_MESSAGE_LENGTH = 800;
/** More than is shown, because a mask is shorter than most of what it replaces. */
const END_LENGTH = 1000;
const MIN_SPELLING_LENGTH = 4;

/** The ways in which an API server or a webhook may quote a value, as far as they fit into `length`. */
function spellingsOf(value: string, length: number, mayListBytes: boolean): Set<string> {
  const forms = [value, Buffer.from(value, 'base64').toString(), Buffer.from(value).toString('base64')];
  const spellings = forms
    .filter((form) => form.length <= length)
    .flatMap((form) => [form, JSON.stringify(form).slice(1, -1), mayListBytes ? Buffer.from(form).join(', ') : '']);
  return new Set(spellings.filter((spelling) => spelling.length >= MIN_SPELLING_LENGTH));
}

/** A stretch of the text, and which of its characters belong to a quotation. */
class Stretch {
  private readonly hidden: Uint8Array;

  constructor(
    private readonly text: string,
    private readonly start: number,
    private readonly end: number,
  ) {
    this.hidden = new Uint8Array(end - start);
  }

  /** A quotation also counts where it begins before the stretch, or ends after it. */
  hide(spelling: string): void {
    const from = Math.max(0, this.start - spelling.length + 1);
    const around = this.text.slice(from, this.end + spelling.length - 1);
    for (let at = around.indexOf(spelling); at >= 0; at = around.indexOf(spelling, at + spelling.length)) {
      const first = from + at - this.start;
      this.hidden.fill(1, Math.max(0, first), first + spelling.length);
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
  const stretches =
    length > 2 * END_LENGTH
      ? [new Stretch(text, 0, END_LENGTH), new Stretch(text, length - END_LENGTH, length)]
      : [new Stretch(text, 0, length)];
  const mayListBytes = /\d, \d/.test(text);
  for (const value of values) {
    for (const spelling of spellingsOf(value, length, mayListBytes))
      for (const stretch of stretches) stretch.hide(spelling);
  }
  const redacted = stretches.join('…');
  const half = MAX_MESSAGE_LENGTH / 2 - 1;
  const isLong = redacted.length > MAX_MESSAGE_LENGTH;
  return storableText(isLong ? `${redacted.slice(0, half)}…${redacted.slice(-half)}` : redacted, MAX_MESSAGE_LENGTH);
}
