import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Texts of a file, each with what stands in its place. */
export type Replacements = Record<string, string>;

/** A file of examples/. Those hold the newest revision, and `replacements` make an earlier one of it. */
export function exampleFile(name: string, replacements: Replacements = {}): string {
  let text = readFileSync(join(__dirname, '../examples', name), 'utf8');
  for (const [now, before] of Object.entries(replacements)) {
    if (!text.includes(now)) throw new Error(`examples/${name} lacks "${now.trim()}"`);
    text = text.replaceAll(now, before);
  }
  return text;
}
