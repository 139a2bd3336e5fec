// The file of `--spec`, read as the service would read it.
import { isObject, Problem, type JsonObject } from '@plumbline/model';
import { parseDocuments, type Document } from '@plumbline/render';
import { refusal } from '../failure';
import { readBytes } from '../input/text-file';
import { LIMITS } from './rendered-objects';

function documentsIn(path: string, bytes: Uint8Array): Document[] {
  try {
    return parseDocuments(bytes, LIMITS);
  } catch (error) {
    throw error instanceof Problem ? refusal(`${path}, ${error.message}`) : error;
  }
}

export async function readSpecFile(path: string): Promise<JsonObject> {
  const [first, second] = documentsIn(path, await readBytes(path));
  // An empty file would clear the overrides and the rules, and is more likely a slip.
  if (!first) throw refusal(`${path} is empty.`, 'For a spec with nothing in it, write {}.');
  if (second) throw refusal(`${path} must be one document, and another starts at line ${second.line}.`);
  if (isObject(first.value) && !('kind' in first.value))
    // A key whose last entry was taken out, as in `overrides:`, reads as null.
    return Object.fromEntries(Object.entries(first.value).filter(([, value]) => value !== null));
  throw refusal(`${path} holds no fields of a spec.`, 'Give Kubernetes objects to -f.');
}
