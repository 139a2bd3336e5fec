// Runs the user's own helm or kustomize, with no shell.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { buffer, text } from 'node:stream/consumers';
import { messageOf } from '@plumbline/model';
import { refusal } from '../failure';
import { note } from '../output/terminal';

export interface Run {
  stdin?: Uint8Array;
  /** Its warnings have been shown by an earlier run. */
  isRepeat?: boolean;
}

/** What the program prints, or undefined where it is not on the PATH. A failure shows the program's own message. */
export async function runRenderer(
  program: string,
  args: string[],
  { stdin, isRepeat }: Run = {},
): Promise<Buffer | undefined> {
  const child = spawn(program, args);
  try {
    await once(child, 'spawn');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw refusal(`Cannot run ${program}: ${messageOf(error)}.`, 'Check that it is installed, and may be run.');
  }
  // A program that fails early closes its input, and its exit code says so.
  child.stdin.on('error', () => undefined).end(stdin);
  const [output, messages] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, 'close')]);
  const { exitCode, signalCode } = child;
  if (exitCode !== 0 || !isRepeat) for (const line of messages.split(/\r?\n/).filter(Boolean)) note(line);
  if (exitCode === 0) return output;
  throw refusal(`${program} failed with ${signalCode ?? `exit code ${exitCode}`}.`, 'Nothing was applied.');
}
