// Everything that the client writes passes here, so that users' text stays text.
import { once } from 'node:events';
import { createColors } from 'picocolors';
import type { Failure } from '../failure';

/** Control codes, and the marks that reorder a line or break it. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  const short = JSON.stringify(character).slice(1, -1);
  return short === character ? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}` : short;
}

/** One line, with JSON's escape for each character that a terminal would act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** The same for JSON or CSV, whose line ends stay. */
export function printableLines(text: string): string {
  return text.replace(/[^\r\n]+|\r(?!\n)/g, printable);
}

export function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

export function colorsFor(stream: NodeJS.WriteStream): ReturnType<typeof createColors> {
  return createColors(Boolean(isInteractive(stream)) && !process.env.NO_COLOR);
}

/** Data, already made printable. Waits for a slow reader. */
export async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Whatever is not data. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${colorsFor(process.stderr).yellow('warning:')} ${printable(text)}\n`);
}

export function complain({ message, advice }: Failure): void {
  process.stderr.write(`${colorsFor(process.stderr).red('error:')} ${printable(message)}\n`);
  if (advice) note(advice);
}
