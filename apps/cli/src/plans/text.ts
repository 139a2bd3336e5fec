// A plan for a terminal.
import { colorsFor, printable } from '../output/terminal';
import { ACTIONS, type Entry, type Line, type Report, type Section } from './report';

function lineText({ text, isDiff }: Line): string {
  if (!isDiff) return `    ${printable(text)}`;
  const { green, red, reset } = colorsFor(process.stdout);
  const paint = text.startsWith('+') ? green : text.startsWith('-') ? red : reset;
  return `      ${paint(printable(text))}`;
}

function entryLines({ action, name, verdict, lines }: Entry): string[] {
  const { sign, color } = ACTIONS[action];
  return [colorsFor(process.stdout)[color](printable(`${sign} ${name}  ${verdict}`)), ...lines.map(lineText)];
}

function sectionLines({ title, entries, remarks, tally }: Section): string[] {
  const heading = title ? [colorsFor(process.stdout).bold(printable(`== ${title}`))] : [];
  return [...heading, ...entries.flatMap(entryLines), ...[...remarks, tally].map(printable)];
}

export function planText({ preface, sections }: Report): string {
  const blocks = [preface.map(printable), ...sections.map(sectionLines)].filter(({ length }) => length);
  return `${blocks.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}
