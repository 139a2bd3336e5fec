// The keys of a patch that are instructions rather than data.
import {
  field,
  fieldOf,
  invalid,
  isObject,
  MASK,
  printPath,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@plumbline/model';
import { MASKED_VALUE } from '../text/document';

export const DELETE_FROM = '$deleteFromPrimitiveList/';
export const SET_ORDER = '$setElementOrder/';

export function isDirective(name: string): boolean {
  if (name[0] !== '$') return false;
  return (
    ['$patch', '$retainKeys', '$index', '$value'].includes(name) ||
    name.startsWith(DELETE_FROM) ||
    name.startsWith(SET_ORDER)
  );
}

export function isRemoval(patch: Json | undefined): boolean {
  return patch === null || fieldOf(patch, '$patch') === 'delete';
}

/** An item such as `{$patch: replace}`, which speaks of its whole list. */
export function isListMarker(item: Json, action: 'replace' | 'merge'): boolean {
  return isObject(item) && item.$patch === action && Object.keys(item).length === 1;
}

function faultOf(name: string, patch: JsonObject, isItem: boolean): string | undefined {
  const value = patch[name];
  switch (name) {
    case '$patch':
      return ['replace', 'delete', 'merge'].some((action) => action === value)
        ? undefined
        : 'must be replace, delete or merge';
    case '$index':
      return isItem && Number.isInteger(value) && Number(value) >= 0 ? undefined : "must be an item's position, from 0";
    case '$value':
      return '$index' in patch ? undefined : 'goes with $index';
    case '$retainKeys': {
      if (!Array.isArray(value)) return 'must be a list of field names';
      const retained = new Set(value);
      const left = Object.keys(patch).find((one) => !isDirective(one) && !isRemoval(patch[one]) && !retained.has(one));
      return left === undefined ? undefined : `must list ${JSON.stringify(left)}, which the patch sets`;
    }
    default:
      return Array.isArray(value) ? undefined : 'must be a list';
  }
}

/** Refuses a malformed directive. `path` is where the patch stands, for the message. */
export function checkDirectives(patch: Json | undefined, path: FieldPath, isItem = false): void {
  if (patch === MASK) throw invalid(printPath(path), MASKED_VALUE);
  if (Array.isArray(patch)) {
    patch.forEach((item, index) => checkDirectives(item, [...path, { type: 'index', index }], true));
  } else if (isObject(patch)) {
    for (const name of Object.keys(patch)) {
      const fault = isDirective(name) && faultOf(name, patch, isItem);
      if (fault) throw invalid(printPath(path), `${name} ${fault}`);
      checkDirectives(patch[name], [...path, field(name)]);
    }
  }
}
