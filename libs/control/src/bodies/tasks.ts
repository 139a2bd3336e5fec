// The work on a body that can take long. It runs in a parser process, or on the event loop for a small body. Values cross
// between processes as JSON lines, which are quick to copy and can be read in slices.
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { readAuditEvents } from '@plumbline/audit';
import {
  canonicalJson,
  invalid,
  isObject,
  parseOrRefuse,
  Problem,
  refusalBelow,
  specInputSchema,
} from '@plumbline/model';
import type { Cause, JsonObject, KubeObject, Override, ProblemCode, Spec } from '@plumbline/model';
import { checkOverrides, parseDocuments, readManifests, withoutLapsed } from '@plumbline/render';
import type { Document, InputLimits } from '@plumbline/render';
import { MAX_VALUE_BYTES, tooLarge, type RawBody } from './raw-body';

export interface SpecLimits extends InputLimits {
  /** Limits the count of values in one object and in all. Two bytes can spell a value that costs far more once parsed. */
  maxValues?: { each: number; total: number };
}

export type Task =
  | { type: 'document'; body: RawBody; limits: InputLimits }
  | { type: 'spec' | 'fleet'; body: RawBody; limits: SpecLimits }
  | { type: 'auditEvents'; body: RawBody }
  | { type: 'overrides'; lines: Uint8Array }
  | { type: 'lapses'; lines: Uint8Array };

export type TaskResult = { lines: Uint8Array } | { problem: { code: ProblemCode; detail: string; errors: Cause[] } };

function isJson(bytes: Uint8Array): boolean {
  try {
    JSON.parse(new TextDecoder().decode(bytes));
    return true;
  } catch {
    return false;
  }
}

function documentsOf(body: RawBody, limits: InputLimits): Document[] {
  if (body.format === 'value') return parseDocuments(JSON.stringify(body.value), limits);
  const notJson = 'the body is not JSON; send YAML with the header "Content-Type: application/yaml"';
  // The YAML parser goes first even for JSON, because its errors are clearer and JSON.parse would quote the text.
  const documents = parseDocuments(body.bytes, limits);
  if (body.format === 'json' && !isJson(body.bytes)) throw new Problem('Unparsable', notJson);
  return documents;
}

function soleObject([first, second]: Document[]): JsonObject {
  if (second) throw invalid('.', `the body must be one document, and another starts at line ${second.line}`);
  if (!isObject(first?.value)) throw invalid('.', 'the body must be an object');
  return first.value;
}

function isBareManifests(documents: Document[]): boolean {
  const value = documents[0]?.value;
  return documents.length !== 1 || !isObject(value) || ['apiVersion', 'kind', 'metadata'].some((name) => name in value);
}

/** Returns the spec's fields, or null if the body is bare manifests, and after that each manifest. */
function readSpec(documents: Document[], limits: InputLimits): unknown[] {
  if (isBareManifests(documents)) return [null, ...readManifests(documents, limits)];
  const fields = soleObject(documents);
  const { manifests, ...rest } = fields;
  if (manifests === undefined || manifests === null) return [fields];
  return [rest, ...readManifests(parseOrRefuse(specInputSchema, { manifests }).manifests!, limits)];
}

/** Returns the fleet's fields, or null if the body is bare manifests, and after that what `readSpec` gives of its composition. */
function readFleet(documents: Document[], limits: InputLimits): unknown[] {
  if (isBareManifests(documents)) return [null, ...readSpec(documents, limits)];
  const { composition, ...fields } = soleObject(documents);
  if (composition === undefined) return [fields, {}];
  try {
    return [fields, ...readSpec([{ ...documents[0]!, value: composition }], limits)];
  } catch (error) {
    throw refusalBelow('.composition', error);
  }
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, inner) => sum + countValues(inner), 1);
}

function withinValues(parts: unknown[], { maxValues }: SpecLimits): unknown[] {
  if (!maxValues) return parts;
  const { each, total } = maxValues;
  const counts = parts.map(countValues);
  if (counts.every((count) => count <= each) && counts.reduce((sum, count) => sum + count) <= total) return parts;
  const limits = `${each} values in one object, and ${total} in all`;
  throw new Problem('TooLarge', `a viewer's plan takes at most ${limits}: plan as an editor`);
}

const specOf = ([rest, ...manifests]: unknown[]): Spec => ({ ...(rest as Spec), manifests: manifests as KubeObject[] });

/** Returns the batch without its requests, and after that each request. */
function readBatch(body: RawBody): unknown[] {
  const text = body.format === 'value' ? JSON.stringify(body.value) : legacyHookDecode(body.bytes, 'utf-8');
  const { requests, ...rest } = readAuditEvents(text, body.format === 'ndjson' ? 'ndjson' : 'json');
  return [rest, ...requests];
}

function perform(task: Task): unknown[] {
  if (task.type === 'auditEvents') return readBatch(task.body);
  if (task.type === 'document') return [soleObject(documentsOf(task.body, task.limits))];
  if ('limits' in task) {
    const read = task.type === 'spec' ? readSpec : readFleet;
    return withinValues(read(documentsOf(task.body, task.limits), task.limits), task.limits);
  }
  const texts = new TextDecoder().decode(task.lines).trimEnd().split('\n');
  const values = texts.map((text): unknown => JSON.parse(text));
  if (task.type === 'lapses') {
    const [{ overrides, split }, ...parts] = values as [{ overrides: Override[]; split: number }, ...unknown[]];
    return withoutLapsed(overrides, specOf(parts.slice(0, split)), specOf(parts.slice(split)));
  }
  const spec = specOf(values);
  checkOverrides(spec.manifests ?? [], spec);
  return [];
}

function lineOf(value: unknown, index: number): string {
  const line = `${canonicalJson(value)}\n`;
  if (Buffer.byteLength(line) <= MAX_VALUE_BYTES) return line;
  const { kind, metadata } = value as KubeObject;
  if (index === 0 || !metadata) throw tooLarge(MAX_VALUE_BYTES, 'the body, apart from any manifests,');
  throw tooLarge(MAX_VALUE_BYTES, `${kind}/${metadata.name}`);
}

export function runTask(task: Task): TaskResult {
  try {
    return { lines: new TextEncoder().encode(perform(task).map(lineOf).join('')) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { problem: { code: error.code, detail: error.message, errors: error.errors } };
  }
}
