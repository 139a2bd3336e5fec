// Takes an edit of a whole list or map apart, so that accepting it covers only the items and keys that it changed.
import { canonicalJson, field, fieldOf, isObject, withValueAt } from '@plumbline/model';
import type { FieldPath, Json, KubeObject, Step } from '@plumbline/model';
import type { MergeOptions } from './apply-overrides';
import { keysOf } from './list-items';
import { listRuleAt, cursorAt } from './cursor';
import { isUnion } from './unions';

/** An undefined side is absent. */
export interface Edited {
  path: FieldPath;
  expected?: Json;
  found?: Json;
}

/** These maps may be left empty. Most other maps have required fields, and so must go whole. */
const FREE_MAPS = new Set('labels annotations data binaryData nodeSelector limits requests'.split(' '));

type Part = [Step, Json | undefined];

/** Undefined unless each item has a key of its own. */
function itemsOf(list: Json[], path: FieldPath, object: KubeObject, options: MergeOptions): Part[] | undefined {
  const rule = listRuleAt(cursorAt(object, path, options.keys, options.schema));
  const stepOf = (item: Json): Step | undefined => {
    if (rule?.type === 'set') return typeof item === 'object' ? undefined : { type: 'member', value: item };
    const keys = rule?.type === 'keyed' ? keysOf(item, rule) : undefined;
    return keys && { type: 'item', keys };
  };
  const steps = list.flatMap((item) => stepOf(item) ?? []);
  return new Set(steps.map(canonicalJson)).size === list.length ? steps.map((step, at) => [step, list[at]]) : undefined;
}

function partsOf({ path, expected, found }: Edited, object: KubeObject, options: MergeOptions): Part[] | undefined {
  const value = found ?? expected;
  const last = path.at(-1);
  if (last?.type !== 'field') return undefined;
  if (Array.isArray(value)) return itemsOf(value, path, object, options);
  if (!isObject(value)) return undefined;
  const isRemoved = found === undefined;
  const mustStayWhole = isRemoved ? !FREE_MAPS.has(last.name) : isUnion(path);
  if (mustStayWhole) return undefined;
  return Object.keys(value).map((name) => [field(name), fieldOf(value, name)]);
}

/** An addition or a removal, as edits of its keyed items and its fields. Any other edit stays as it is. */
export function itemize(child: KubeObject, edit: Edited, options: MergeOptions): Edited[] {
  if ((edit.expected === undefined) === (edit.found === undefined)) return [edit];
  const side = edit.found === undefined ? 'expected' : 'found';
  // The path and the value are enough to show the shape of a PodSpec.
  const object = withValueAt(child, edit.path, edit[side]);
  const descend = (whole: Edited): Edited[] => {
    const parts = partsOf(whole, object, options);
    if (!parts?.length) return [whole];
    return parts.flatMap(([step, value]) => descend({ path: [...whole.path, step], [side]: value }));
  };
  return descend(edit);
}
