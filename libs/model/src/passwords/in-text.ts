// Finds passwords in free text: URLs, arguments, config files and PEM. Each line stays one line, and is read once.
import { MASK } from '../mask';
import { holdsPassword, isHarmless, namesPassword, PASSWORD_HINT } from './names';

/** Gets a password, and returns what stands in its place. */
export type Hide = (password: string) => string;

export const withMask: Hide = () => MASK;

/** What follows `://`. A password may hold `@` and `/` unescaped, but digits before a `/` are a port. */
const USER_AND_PASSWORD = /^([^\s:/"]*:)(?!\d+[/?#,])([^\s"]+)(?=@)/;
const TOKEN_AS_USER = /^[\w-]{20,200}(?=@)/;
/** Go's MySQL driver takes `user:password@tcp(host)`. */
const DRIVER_PASSWORD = /(?<=\w:)[^\s:]{1,200}(?=@(?:tcp|unix)\()/g;

const PEM_BEGIN = /-----BEGIN [A-Z\d ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----/;
const PEM_END = '-----END ';

/** A name, and what may part it from a value: `=`, `:`, the end of an XML tag, or the space after a flag. */
const NAME = /(?<![\w.-])([\w.-]+)(\\?["']|)([ \t]*(?:=>|:=|[:=])[ \t]*|>|[ \t]+)/g;
/** What may stand before the name of a line that is one setting. */
const LEAD = /^[\s#;-]*(?:export |ENV )?["']?/;
const END_OF_WORD = /[\s"']|[&;](?=\w[\w ]{0,30}=)|$/g;
const END_OF_JSON_SCALAR = /[\s,}\]]|$/g;
const END_OF_ELEMENT = /<\/|$/g;

export function maskUrls(text: string, hide: Hide = withMask): string {
  if (!text.includes('@')) return text;
  const maskUser = (rest: string): string =>
    rest.replace(TOKEN_AS_USER, hide).replace(USER_AND_PASSWORD, (_, user: string, word: string) => user + hide(word));
  const [start = '', ...rests] = text.split('://');
  const masked = [start, ...rests.map(maskUser)].join('://');
  return /@(tcp|unix)\(/.test(masked) ? masked.replace(DRIVER_PASSWORD, hide) : masked;
}

/** Hides each line of a text, and keeps the space around it. */
function hideLines(text: string, hide: Hide): string {
  return text.replace(/\S(?:[^\n]*\S)?/g, hide);
}

function maskPrivateKeys(text: string, hide: Hide): string {
  let [masked, rest] = ['', text];
  for (let begin = PEM_BEGIN.exec(rest); begin; begin = PEM_BEGIN.exec(rest)) {
    const start = begin.index + begin[0].length;
    const found = rest.indexOf(PEM_END, start);
    const end = found < 0 ? rest.length : found;
    masked += rest.slice(0, start) + hideLines(rest.slice(start, end), hide);
    rest = rest.slice(end);
  }
  return masked + rest;
}

function firstFrom(line: string, start: number, pattern: RegExp): number {
  pattern.lastIndex = start;
  return pattern.exec(line)!.index;
}

function closingQuote(line: string, start: number, quote: string): number {
  for (let at = start; at < line.length; at++) {
    // In YAML and SQL, a doubled quote stands for one.
    if (quote === "'" && line.startsWith("''", at)) at++;
    else if (line.startsWith(quote, at)) return at;
    else if (line[at] === '\\') at++;
  }
  return line.length;
}

function closingBracket(line: string, start: number): number {
  for (let at = start, depth = 0; at < line.length; at++) {
    const character = line[at]!;
    if (character === '"') at = closingQuote(line, at + 1, '"');
    else if ('[{'.includes(character)) depth++;
    else if (']}'.includes(character) && --depth === 0) return at + 1;
  }
  return line.length;
}

interface Pair {
  name: string;
  isQuoted: boolean;
  /** Trimmed, so it is empty where only space parts the name from its value. */
  separator: string;
  isSpaced: boolean;
  /** It is the first thing in its line. */
  leads: boolean;
  nameAt: number;
  valueAt: number;
}

/** Tells `password: x` and `--password x` from `registry/secret:1.2` and from a sentence about a password. */
function isAssignment(line: string, { name, isQuoted, separator, isSpaced, leads, nameAt, valueAt }: Pair): boolean {
  if (separator === '>') return line[nameAt - 1] === '<';
  if (separator === ':') return isQuoted || isSpaced || (leads && /pass(word|wd)$/i.test(name));
  if (separator) return true;
  if (name.startsWith('-') || line[nameAt - 1] === '-') return !line.startsWith('--', valueAt);
  return /["']/.test(line[valueAt] ?? '') || (leads && /^\S+\s*$/.test(line.slice(valueAt)));
}

/** Where the value of a pair starts and ends. Where that is in doubt, it takes too much. */
function extentOf(line: string, { isQuoted, separator, leads, valueAt }: Pair): [number, number] {
  const [quote] = /^\\?["']/.exec(line.slice(valueAt, valueAt + 2)) ?? [];
  if (quote) return [valueAt + quote.length, closingQuote(line, valueAt + quote.length, quote)];
  if (separator === '>') return [valueAt, firstFrom(line, valueAt, END_OF_ELEMENT)];
  if (isQuoted && /[[{]/.test(line[valueAt] ?? '')) return [valueAt, closingBracket(line, valueAt)];
  if (isQuoted && !leads) return [valueAt, firstFrom(line, valueAt, END_OF_JSON_SCALAR)];
  return [valueAt, leads || separator === ':' ? line.trimEnd().length : firstFrom(line, valueAt, END_OF_WORD)];
}

/** Reads a config file line by line, and remembers what one line says of the next. */
class Settings {
  /** The value of a password goes on in the lines that are indented further. `isText` unless it holds settings. */
  private block?: { indent: number; isText: boolean };
  /** As in `name: DB_PASSWORD`, whose `value` is still to come. */
  private awaitsValue = false;

  constructor(private readonly hide: Hide) {}

  mask(line: string): string {
    const indent = line.search(/\S/);
    if (indent < 0) return line;
    const { block } = this;
    const isItem = block?.isText === false && indent === block.indent && line[indent] === '-';
    if (block && (indent > block.indent || isItem)) return this.maskInBlock(line, block.isText);
    this.block = undefined;
    return this.awaitsValue || PASSWORD_HINT.test(line) ? this.maskPairs(line) : line;
  }

  private maskInBlock(line: string, isText: boolean): string {
    if (isText) return hideLines(line, this.hide);
    const [start = '', name] = /^[\s-]*(?:"?([\w.-]+)"?:(?:\s+|$))?/.exec(line) ?? [];
    if (name !== undefined && !holdsPassword(name, true)) return line;
    return start + hideLines(line.slice(start.length), (value) => (isHarmless(value) ? value : this.hide(value)));
  }

  private maskPairs(line: string): string {
    const [leadEnd, lineEnd] = [LEAD.exec(line)![0].length, line.trimEnd().length];
    let [masked, done] = ['', 0];
    NAME.lastIndex = 0;
    for (let match = NAME.exec(line); match; match = NAME.exec(line)) {
      const [, name = '', quote, parting = ''] = match;
      const isNaming = name === 'name' || name === 'key';
      if (!isNaming && !namesPassword(name) && !(this.awaitsValue && name === 'value')) continue;
      const pair: Pair = {
        name,
        isQuoted: quote !== '',
        separator: parting.trim(),
        isSpaced: /\s$/.test(parting) || NAME.lastIndex >= lineEnd,
        leads: match.index <= leadEnd,
        nameAt: match.index,
        valueAt: NAME.lastIndex,
      };
      if (!isAssignment(line, pair)) continue;
      const named = isNaming && /[\w.-]+/.exec(line.slice(pair.valueAt, pair.valueAt + 200))?.[0];
      this.awaitsValue = Boolean(named && namesPassword(named));
      if (isNaming) continue;

      const [start, end] = extentOf(line, pair);
      const value = line.slice(start, end);
      const opensBlock = /^([|>][+\d-]{0,2}|[[{]|)$/.test(value);
      if (pair.leads) this.block = { indent: Math.max(0, line.search(/[^\s-]/)), isText: !/^[[{]?$/.test(value) };
      if (opensBlock || isHarmless(value)) continue;
      masked += line.slice(done, start) + this.hide(value);
      NAME.lastIndex = done = end;
    }
    return masked + line.slice(done);
  }
}

export function maskText(text: string, hide: Hide = withMask): string {
  if (!PASSWORD_HINT.test(text)) return maskUrls(text, hide);
  const settings = new Settings(hide);
  const lines = maskUrls(maskPrivateKeys(text, hide), hide).split('\n');
  return lines.map((line) => settings.mask(line)).join('\n');
}
