// One awkward value must not cost a client the whole page or stream that holds it.
import type { JsonValue } from '@bufbuild/protobuf';
import { excerptOf, isObject, nestsWithin, type Json, type JsonObject } from '@plumbline/model';

/** Clients decode messages that are nested 100 deep, and each level of a Struct takes three. */
const MAX_VALUE_DEPTH = 30;

/** JSON escapes a surrogate only where it lacks its other half. */
const HALF_A_PAIR = /\\\\|\\ud[89a-f]../g;

function shallowChange(change: Json): Json {
  if (!isObject(change)) return change;
  const side = (name: string, other: string): JsonObject => {
    const value = change[name];
    if (value === undefined || nestsWithin(value, MAX_VALUE_DEPTH)) return {};
    return { [name]: undefined, [`${name}Excerpt`]: excerptOf({ exact: value, masked: value }, change[other]) };
  };
  return { ...change, ...side('expected', 'found'), ...side('found', 'expected') };
}

/** Changes stand in a reply itself, or in its items. */
function shallow(output: Json): Json {
  if (!isObject(output)) return output;
  const { changes, items } = output;
  return {
    ...output,
    changes: Array.isArray(changes) ? changes.map(shallowChange) : changes,
    items: Array.isArray(items) ? items.map(shallow) : items,
  };
}

/** The JSON that REST sends, as far as Protobuf can carry it. */
export function sendableJson(output: unknown): JsonValue {
  const text = JSON.stringify(shallow(output as Json));
  return JSON.parse(text.replace(HALF_A_PAIR, (escape) => (escape === '\\\\' ? escape : '\ufffd'))) as JsonValue;
}
