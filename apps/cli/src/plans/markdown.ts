// A plan as a pull request's comment. Users' text stands only in code blocks, or escaped in a `<code>` element.
import { printable } from '../output/terminal';
import type { Action, Entry, Report, Section } from './report';

/** GitHub takes 65,536 characters, and a pipeline may add a few lines. */
export const MAX_MARKDOWN_LENGTH = 60_000;
const MAX_LINE_LENGTH = 500;
const MAX_NAME_LENGTH = 400;
/** A child that cannot have this much is only counted. */
const LEAST_BLOCK_LENGTH = 300;
const CLOSING_LENGTH = 200;
/** Where not every child fits, these come first. */
const URGENT: Action[] = ['invalid', 'conflict', 'prune', 'release'];

/** A part that can be given more or less room. */
interface Block {
  /** The lower, the sooner it gets room. */
  rank: number;
  /** Its length with no line of its content. */
  bare: number;
  whole: number;
  render(room: number): string;
}

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;

/** Markdown is read inside an inline element too, so every character that could mean anything becomes an entity. */
function code(text: string): string {
  const escaped = cut(printable(text), MAX_NAME_LENGTH).replace(
    /[^\p{L}\p{N} ,./-]/gu,
    (one) => `&#${one.codePointAt(0)};`,
  );
  return `<code>${escaped}</code>`;
}

function block(rank: number, opening: string, content: string[], language: string, closing = ''): Block {
  const lines = content.map((line) => cut(printable(line), MAX_LINE_LENGTH));
  const longestRun = lines.reduce(
    (most, line) => Math.max(most, ...(line.match(/`+/g) ?? []).map(({ length }) => length)),
    2,
  );
  const fence = '`'.repeat(longestRun + 1);
  const textOf = (count: number): string => {
    const shown = [...lines.slice(0, count), ...(count < lines.length ? [`… ${lines.length - count} more lines`] : [])];
    return `${opening}${shown.length ? `${fence}${language}\n${shown.join('\n')}\n${fence}\n\n` : ''}${closing}`;
  };
  const whole = textOf(lines.length).length;
  const bare = Math.min(textOf(0).length, whole);
  const render = (room: number): string => {
    if (room >= whole) return textOf(lines.length);
    let left = room - bare;
    return textOf(lines.findIndex((line, at) => (left -= line.length + 1) < 0 || at === lines.length - 1));
  };
  return { rank, bare, whole, render };
}

function entryBlock({ action, name, verdict, lines }: Entry): Block {
  const rank = URGENT.includes(action) ? 2 : action === 'unchanged' || action === 'skip' ? 4 : 3;
  if (!lines.length) return block(rank, `${code(name)} ${verdict}\n\n`, [], '');
  // The space keeps a message that starts with a sign from being coloured as part of the diff.
  const content = lines.map(({ text, isDiff }) => (isDiff ? text : ` ${text}`));
  return block(rank, `<details><summary>${code(name)} ${verdict}</summary>\n\n`, content, 'diff', '</details>\n\n');
}

function sectionBlocks({ title, entries, remarks, tally }: Section): Block[] {
  const heading = `${title ? `#### ${code(title)}\n\n` : ''}**${tally}**\n\n`;
  return [block(1, heading, remarks, 'text'), ...entries.map(entryBlock)];
}

/** As many blocks as fit get a little room, and then all get equal shares of the rest, as far as they need them. */
function roomsOf(blocks: Block[]): Map<Block, number> {
  const rooms = new Map<Block, number>();
  let left = MAX_MARKDOWN_LENGTH - CLOSING_LENGTH;
  for (const one of blocks.toSorted((a, b) => a.rank - b.rank)) {
    const least = Math.min(one.whole, Math.max(one.bare, LEAST_BLOCK_LENGTH));
    if (least > left) break;
    rooms.set(one, least);
    left -= least;
  }
  const wanting = [...rooms].sort(([a, aHas], [b, bHas]) => a.whole - aHas - (b.whole - bHas));
  for (const [at, [one, has]] of wanting.entries()) {
    const more = Math.min(one.whole - has, Math.floor(left / (wanting.length - at)));
    rooms.set(one, has + more);
    left -= more;
  }
  return rooms;
}

export function planMarkdown({ subject, preface, sections }: Report): string {
  const blocks = [block(0, `### Plan for ${code(subject)}\n\n`, preface, 'text'), ...sections.flatMap(sectionBlocks)];
  const rooms = roomsOf(blocks);
  const omitted = blocks.length - rooms.size;
  const closing = omitted
    ? `_${omitted} more entries do not fit into a comment. The plan without \`-o markdown\` has them all._\n`
    : '';
  return blocks.map((one) => (rooms.has(one) ? one.render(rooms.get(one)!) : '')).join('') + closing;
}
