import { Option } from 'commander';
import { refusal } from '../failure';
import { printable } from '../output/terminal';

export const yesOption = (): Option => new Option('-y, --yes', 'do not ask first');

/** Returns only if the user agrees, or has given --yes. */
export async function confirm(consequence: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw refusal(`${consequence} There is no terminal to ask on.`, 'Add --yes to go ahead.');
  const { createInterface } = await import('node:readline/promises');
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt, and mean no.
  const answer = await new Promise<string>((resolve) => {
    prompt.once('close', () => resolve(''));
    prompt.question(`${printable(consequence)} Go ahead? [y/N] `).then(resolve, () => resolve(''));
  });
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw refusal('Nothing was changed.', 'Answer y to go ahead.');
}
