// What the API server warns of during one apply or its dry run.
import { redactText, secretPathsOf, storableText, type KubeObject } from '@plumbline/model';
import type { Origin } from './context';

const MAX_WARNINGS = 10;
const MAX_LENGTH = 2000;

export class ServerWarnings {
  private readonly texts = new Set<string>();

  readonly onWarning = (text: string): void => {
    if (this.texts.size < MAX_WARNINGS) this.texts.add(text);
  };

  /** A warning may quote the object that was sent, or the one that it replaces. Undefined where there was none. */
  redacted(objects: [KubeObject, ...(KubeObject | undefined)[]], origin: Origin | undefined): string[] | undefined {
    if (!this.texts.size) return undefined;
    const secrets = secretPathsOf(objects[0], origin?.secretPaths);
    return [...this.texts].map((text) => storableText(redactText(text, objects, secrets), MAX_LENGTH));
  }
}
