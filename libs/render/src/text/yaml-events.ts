import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { TextFault, tooDeep, type InputLimits } from './document';

/** What the rest of one body may still spend, in characters. */
export interface ParseBudget {
  aliases: number;
  reparsing: number;
}

const PADDING = ' '.repeat(200);
const UNCLOSED = /^(deficient indentation|unexpected end of the|missed comma)/;

function faultOf({ reason, mark }: YAMLException, limits: InputLimits): TextFault {
  const position = mark?.position ?? 0;
  if (reason.startsWith('nesting exceeded')) return new TextFault('TooLarge', position, tooDeep(limits));
  if (reason.startsWith('null byte')) {
    return new TextFault('Unparsable', position, 'a NUL character; save the file as UTF-8');
  }
  if (/^-[,\]}]/.test(mark?.buffer.slice(position, position + 2) ?? '')) {
    return new TextFault('Unparsable', position, 'a lone - inside brackets must be quoted');
  }
  // The parser's words about a tag quote the text, which may be a password that starts with `!`.
  const message = /\btag\b/.test(reason) ? 'a malformed tag; quote a value that starts with "!"' : reason;
  return new TextFault('Unparsable', position, message);
}

/** Causes that the parser reports as something else, which leaves people staring at a line that looks right. */
const CAUSES: [RegExp, string][] = [
  [/^ *\t/, 'a tab is used for indentation; use spaces'],
  [/^ *\u00a0|[:-]\u00a0/, 'a no-break space stands where a plain space belongs'],
  [/^```/, 'a Markdown fence; remove the lines of ```'],
  [/^ *\/[/*]/, 'neither JSON nor YAML has // or /* comments; use #'],
];

function withCauseNamed(fault: TextFault, text: string): TextFault {
  if (fault.code !== 'Unparsable') return fault;
  // The parser may stumble only on the next line, or further down after a first line that is none of the document.
  const lineStart = text.lastIndexOf('\n', fault.position - 1) + 1;
  for (const start of [lineStart, text.lastIndexOf('\n', lineStart - 2) + 1, 0]) {
    const line = text.slice(start, text.indexOf('\n', start));
    const cause = CAUSES.find(([pattern]) => pattern.test(line));
    if (cause) return new TextFault('Unparsable', start, cause[1]);
  }
  return fault;
}

/**
 * Parses YAML. kubectl lets the further lines of a quoted value or of `[...]` start in any column, and the standard
 * does not. Space there has no meaning, so such a line is indented and the text parsed again. Positions, those of a
 * fault too, are in `source.text` as it then stands, whose lines are those of the original.
 */
export function yamlEvents(source: { text: string }, limits: InputLimits, budget: ParseBudget): Event[] {
  let firstIndented: number | undefined;
  for (;;) {
    const { text } = source;
    try {
      // The parser counts scalars as a level, so this only guards its stack. The exact limit is checked later.
      return parseEvents(text, { maxDepth: limits.maxDepth + 3 });
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const fault = faultOf(error, limits);
      const lineStart = text.lastIndexOf('\n', fault.position - 1) + 1;
      const mayIndent = error.reason === 'deficient indentation' && !text.startsWith(PADDING, lineStart);
      if (mayIndent) firstIndented ??= lineStart;
      if (mayIndent && (budget.reparsing -= text.length) > 0) {
        source.text = text.slice(0, lineStart) + PADDING + text.slice(lineStart);
      } else if (firstIndented !== undefined && UNCLOSED.test(error.reason)) {
        const message = 'a quote or bracket above is still open here; close it, or indent this line further';
        throw new TextFault('Unparsable', firstIndented, message);
      } else {
        throw withCauseNamed(fault, text);
      }
    }
  }
}
