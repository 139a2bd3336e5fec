// Finds passwords in free text by their names: in arguments, scripts and config files. Each line stays one line.
import { MASK } from '../mask';
import { hideLines, maskForms, withMask, type Hide } from './forms';
import { isHarmless, namesPassword, PASSWORD_HINT, secrecyOf, type Secrecy } from './names';

/** A name, and what may part it from a value: `=`, `:`, a comma, the end of an XML tag, or the space after a flag. */
const NAME = /(?<![\w.-])([\w.-]+)(\\?["']\]?|)([ \t]*(?:=>|:=|[:=,])[ \t]*|>|[ \t]+)/g;
/** What may stand before the name of a line that is one setting. */
const LEAD = /^[\s#;-]*(?:export |ENV )?["']?/;
/** The lines of .netrc, HAProxy and nginx in which names and values take turns. */
const DIRECTIVE = /^\s*(machine|default|login|user|set|\w+_header)\s/;
/** An item of a list in YAML or JSON that is only a flag. */
const FLAG_ITEM = /^\s*(?:- +["']?|")(-[\w.-]+)["']?,?\s*$/;
const SECRET_MANIFEST = /\bkind\\?"?: ?\\?["']?Secret\b/;
const SCHEME = /^(Bearer|Basic|Token|ApiKey) /i;
const END_OF_WORD = /[\s"']|[&;](?=\w[\w ]{0,30}=)|$/g;
const END_OF_JSON_SCALAR = /[\s,}\]]|$/g;
const END_OF_ELEMENT = /<\/|$/g;
const END_OF_DEFAULT = /\}|$/g;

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
  /** The name is the first thing in its line. */
  leads: boolean;
  isInDirective: boolean;
  nameAt: number;
  valueAt: number;
}

/** As in `${DB_PASSWORD:-x}`. */
const isDefault = (line: string, { separator, nameAt }: Pair): boolean =>
  separator.startsWith(':') && nameAt >= 2 && line.startsWith('${', nameAt - 2);

/** Tells `password: x` and `--password x` from `registry/secret:1.2` and from a sentence about a password. */
function isAssignment(line: string, pair: Pair): boolean {
  const { name, isQuoted, separator, isSpaced, leads, nameAt, valueAt } = pair;
  const value = line.slice(valueAt, valueAt + 10);
  if (separator === '>') return line[nameAt - 1] === '<';
  if (separator === ':')
    return isQuoted || isSpaced || isDefault(line, pair) || (leads && /pass(word|wd)$/i.test(name));
  // Arguments or a call, as in `define('PASSWORD', 'x')`, but not any list of words.
  if (separator === ',')
    return isQuoted && /^\\?["'](?!--)/.test(value) && (name[0] === '-' || line[nameAt - 2] === '(');
  if (separator) return true;
  if (name.startsWith('-') || line[nameAt - 1] === '-') return !value.startsWith('--');
  // In `login token password x`, the token is a user.
  if (pair.isInDirective) return !/^(password|login)\s/.test(value);
  return /^["']/.test(value) || (leads && /^\S+(\s+#|\s*$)/.test(line.slice(valueAt)));
}

/** Where the value of a pair starts and ends. Where that is in doubt, it takes too much. */
function extentOf(line: string, pair: Pair): [number, number] {
  const { isQuoted, separator, leads, valueAt } = pair;
  const value = line.slice(valueAt, valueAt + MASK.length);
  const [quote] = /^("{3}|'{3}|\\?["'])/.exec(value) ?? [];
  if (quote) return [valueAt + quote.length, closingQuote(line, valueAt + quote.length, quote)];
  if (isDefault(line, pair)) return [valueAt + Number(value[0] === '-'), firstFrom(line, valueAt, END_OF_DEFAULT)];
  if (separator === '>') return [valueAt, firstFrom(line, valueAt, END_OF_ELEMENT)];
  if (isQuoted && /^[[{]/.test(value)) return [valueAt, closingBracket(line, valueAt)];
  if (isQuoted && !leads) return [valueAt, firstFrom(line, valueAt, END_OF_JSON_SCALAR)];
  if (leads || separator === ':') return [valueAt, line.trimEnd().length];
  const start = value === MASK ? MASK : (SCHEME.exec(value)?.[0] ?? '');
  return [valueAt, firstFrom(line, valueAt + start.length, END_OF_WORD)];
}

/** Reads a config file line by line, and remembers what one line says of the next. */
class Settings {
  /** The value of a password goes on in the lines that are indented further. `isText` unless it holds settings. */
  private block?: { indent: number; isText: boolean; secrecy: Secrecy };
  /** The triple quote that ends a password of several lines. */
  private openQuote?: string;
  /** As in `name: DB_PASSWORD`, whose `value` is still to come. */
  private awaitsValue = false;
  /** The last line was `- --password`. */
  private followsFlag = false;

  constructor(
    private readonly hide: Hide,
    private readonly hasSecretManifest: boolean,
  ) {}

  mask(line: string): string {
    const indent = line.search(/\S/);
    if (indent < 0) return line;
    if (this.openQuote) return this.maskUpTo(line, this.openQuote);
    const { block, followsFlag } = this;
    this.followsFlag = namesPassword(FLAG_ITEM.exec(line)?.[1] ?? '');
    const item = followsFlag && /^(\s*(?:- +["']?|"))(?![\s"']|--)(.*[^\s"',])/.exec(line);
    if (item && !isHarmless(item[2]!)) return item[1] + this.hide(item[2]!) + line.slice(item[0].length);
    const isItem = block?.isText === false && indent === block.indent && line[indent] === '-';
    if (block && (indent > block.indent || isItem)) return this.maskInBlock(line, block);
    this.block = undefined;
    return this.maskPairs(line);
  }

  private maskUpTo(line: string, quote: string): string {
    const end = closingQuote(line, 0, quote);
    if (end < line.length) this.openQuote = undefined;
    return hideLines(line.slice(0, end), this.hide) + this.maskPairs(line.slice(end));
  }

  private maskInBlock(line: string, { isText, secrecy }: NonNullable<Settings['block']>): string {
    if (isText) return hideLines(line, this.hide);
    const [start = '', name] = /^[\s-]*(?:"?([\w.-]+)"?:(?:\s+|$))?/.exec(line) ?? [];
    if (name !== undefined && name !== 'key' && name !== 'value') {
      if (secrecy === 'scalars') this.block = undefined;
      if (secrecy === 'scalars' || secrecyOf(name, secrecy) === 'none') return this.maskPairs(line);
    }
    return start + hideLines(line.slice(start.length), (value) => (isHarmless(value) ? value : this.hide(value)));
  }

  private secrecyOf(name: string): Secrecy {
    if (this.hasSecretManifest && (name === 'data' || name === 'stringData')) return 'all';
    return this.awaitsValue && name === 'value' ? 'values' : secrecyOf(name);
  }

  private maskPairs(line: string): string {
    if (!this.awaitsValue && !this.hasSecretManifest && !PASSWORD_HINT.test(line)) return line;
    const leadEnd = LEAD.exec(line)![0].length;
    const lineEnd = line.trimEnd().length;
    const isInDirective = DIRECTIVE.test(line);
    let masked = '';
    let done = 0;
    NAME.lastIndex = 0;
    for (let match = NAME.exec(line); match; match = NAME.exec(line)) {
      const [, name = '', quote, parting = ''] = match;
      // In `name: DB_PASSWORD`, the value is no password, but says that the `value` which follows is one.
      const isNaming = name === 'name' || name === 'key';
      const secrecy = this.secrecyOf(name);
      if (!isNaming && secrecy === 'none') continue;
      const pair: Pair = {
        name,
        isQuoted: quote !== '',
        separator: parting.trim(),
        isSpaced: /\s$/.test(parting) || NAME.lastIndex >= lineEnd,
        leads: match.index <= leadEnd,
        isInDirective,
        nameAt: match.index,
        valueAt: NAME.lastIndex,
      };
      if (!isAssignment(line, pair)) continue;
      const named = isNaming && /[\w.-]+/.exec(line.slice(pair.valueAt, pair.valueAt + 200))?.[0];
      this.awaitsValue = Boolean(named && namesPassword(named));
      if (isNaming || (secrecy === 'scalars' && line[pair.valueAt] === '{')) continue;

      const [start, end] = extentOf(line, pair);
      const value = line.slice(start, end);
      const opensBlock = /^([|>][+\d-]{0,2}|[[{]|)$/.test(value);
      const leavesTripleQuoteOpen = start === pair.valueAt + 3 && end === line.length;
      if (leavesTripleQuoteOpen) this.openQuote = line.slice(pair.valueAt, start);
      if (pair.leads)
        this.block = { indent: Math.max(0, line.search(/[^\s-]/)), isText: !/^[[{]?$/.test(value), secrecy };
      if (opensBlock || isHarmless(value.trim())) continue;
      masked += line.slice(done, start) + this.hide(value);
      done = end;
      NAME.lastIndex = end;
    }
    return masked + line.slice(done);
  }
}

export function maskText(text: string, hide: Hide = withMask): string {
  const masked = maskForms(text, hide);
  if (!PASSWORD_HINT.test(text)) return masked;
  const settings = new Settings(hide, SECRET_MANIFEST.test(text));
  return masked
    .split('\n')
    .map((line) => settings.mask(line))
    .join('\n');
}
