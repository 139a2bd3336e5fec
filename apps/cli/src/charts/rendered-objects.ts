// Helm's output as objects, read as the service would read it.
import { Problem, type KubeObject } from '@plumbline/model';
import { readManifests } from '@plumbline/render';
import { refusal } from '../failure';

/** The service has the limits that count. These only bound the client's own work. */
export const LIMITS = { maxChildren: 1_000_000, maxDepth: 500 };

/** Helm names the template above each document, which says more than a line of an output that nobody sees. */
function withTemplates(message: string, output: string): string {
  const lines = output.split('\n');
  return message.replace(/\bdocument \d+, line (\d+)/g, (location, line: string) => {
    const source = lines.slice(0, Number(line)).findLast((one) => one.startsWith('# Source: '));
    return source?.slice('# Source: '.length) ?? location;
  });
}

export function objectsIn(output: string): KubeObject[] {
  try {
    return readManifests(output, LIMITS);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw refusal(withTemplates(error.message, output), 'Correct the chart or its values. Nothing was applied.');
  }
}
