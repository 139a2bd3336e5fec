// The patch of an accepted edit, in which the instruction for each path can be set or taken out alone.
import { canonicalJson, fieldOf, groupBy, indexIn, isObject, printPath, valueAt } from '@plumbline/model';
import type { FieldPath, Json, JsonObject, Scalar, Step } from '@plumbline/model';
import { DELETE_FROM, SET_ORDER } from './directives';

/** `drop` takes out the path's instruction, with all that it alone needed. */
export type Instruction = { path: FieldPath } & (
  { type: 'set'; value: Json | undefined } | { type: 'order'; heads: JsonObject[] } | { type: 'drop' }
);

/** The patch that leaves exactly this value, whatever was there. */
function exactly(value: Json | undefined): Json {
  if (Array.isArray(value)) return [{ $patch: 'replace' }, ...value];
  return isObject(value) ? { $patch: 'replace', ...value } : (value ?? null);
}

/** The fields by which an item of a patch says which item it means. */
function headOf(step: Step): Record<string, Scalar> {
  return step.type === 'item' ? step.keys : { $index: step.type === 'index' ? step.index : 0 };
}

/** The fields of a map in a patch. An undefined one is left out. */
type Fields = Map<string, Json | undefined>;

function setMembers(fields: Fields, name: string, instructions: Instruction[], depth: number): void {
  const membersOf = (key: string): Set<Json> =>
    new Set([fields.get(key) ?? []].flat().filter((member) => !isObject(member)));
  const added = membersOf(name);
  const removed = membersOf(DELETE_FROM + name);
  for (const instruction of instructions) {
    const { value: member } = instruction.path[depth] as Step & { type: 'member' };
    added.delete(member);
    removed.delete(member);
    if (instruction.type !== 'set') continue;
    if (instruction.value === undefined) removed.add(member);
    else added.add(member);
  }
  fields.set(name, added.size ? [{ $patch: 'merge' }, ...added] : undefined);
  fields.set(DELETE_FROM + name, removed.size ? [...removed] : undefined);
}

/** `$setElementOrder` wants the items of the patch in its own order. */
function setOrder(fields: Fields, name: string, heads: JsonObject[]): void {
  const names = Object.keys(heads[0] ?? {});
  const identityOf = (item: Json): string => canonicalJson(names.map((key) => fieldOf(item, key)));
  const positions = new Map(heads.map((head, at) => [identityOf(head), at]));
  const positionOf = (item: Json): number => positions.get(identityOf(item)) ?? -1;
  const items = fields.get(name);
  if (Array.isArray(items))
    fields.set(
      name,
      items.toSorted((a, b) => positionOf(a) - positionOf(b)),
    );
  fields.set(SET_ORDER + name, heads);
}

function setField(fields: Fields, name: string, all: Instruction[], depth: number): void {
  const isAboutOrder = ({ type, path }: Instruction): boolean => {
    if (path.length !== depth) return false;
    return type === 'order' || (type === 'drop' && fields.has(SET_ORDER + name));
  };
  const order = all.find(isAboutOrder);
  const rest = all.filter((one) => !isAboutOrder(one));
  if (rest.length && rest.every(({ path }) => path[depth]?.type === 'member')) setMembers(fields, name, rest, depth);
  else if (rest.length) fields.set(name, patched(fields.get(name), rest, depth));
  if (order?.type === 'order') setOrder(fields, name, order.heads);
  else if (order) fields.delete(SET_ORDER + name);
}

function patchedMap(patch: Json | undefined, instructions: Instruction[], depth: number): JsonObject | undefined {
  const fields: Fields = new Map(isObject(patch) ? Object.entries(patch) : []);
  const nameOf = ({ path }: Instruction): string => (path[depth] as Step & { type: 'field' }).name;
  for (const [name, below] of groupBy(instructions, nameOf)) setField(fields, name, below, depth + 1);
  const entries = [...fields].filter(([, value]) => value !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** What an item of a patch says beside its head. */
function bodyOf(item: Json | undefined, instructions: Instruction[], depth: number): Json | undefined {
  const whole = instructions.findLast(({ path }) => path.length === depth);
  if (whole?.type === 'set' && whole.value === undefined) return { $patch: 'delete' };
  if (whole?.type === 'set' && isObject(whole.value)) return exactly(whole.value);
  if (!whole && instructions[0]!.path[depth]!.type === 'field') return patched(item, instructions, depth);
  const value = patched(fieldOf(item, '$value'), instructions, depth);
  return value === undefined ? undefined : { $value: value };
}

function patchedList(patch: Json | undefined, instructions: Instruction[], depth: number): Json[] | undefined {
  const list = Array.isArray(patch) ? patch : [];
  const items: (Json | undefined)[] = [...list];
  for (const below of groupBy(instructions, ({ path }) => printPath([path[depth]!])).values()) {
    const head = headOf(below[0]!.path[depth]!);
    const at = indexIn(list, { type: 'item', keys: head });
    const item = { ...head, ...(bodyOf(list[at], below, depth + 1) as JsonObject | undefined) };
    const hasBody = Object.keys(item).length > Object.keys(head).length;
    items[at < 0 ? items.length : at] = hasBody ? item : undefined;
  }
  const left = items.filter((item) => item !== undefined);
  return left.length ? left : undefined;
}

/** `patch` stands at the first `depth` steps of every path. An instruction for those steps alone covers those below it. */
function patched(patch: Json | undefined, instructions: Instruction[], depth: number): Json | undefined {
  const whole = instructions.findLast(({ path }) => path.length === depth);
  if (whole) return whole.type === 'set' ? exactly(whole.value) : undefined;
  const isField = ({ path }: Instruction): boolean => path[depth]!.type === 'field';
  const ofFields = instructions.filter(isField);
  return ofFields.length ? patchedMap(patch, ofFields, depth) : patchedList(patch, instructions, depth);
}

/** Undefined where nothing is left of the patch. */
export function withInstructions(patch: JsonObject, instructions: Instruction[]): JsonObject | undefined {
  const result = instructions.length ? patched(patch, instructions, 0) : patch;
  return isObject(result) ? result : undefined;
}

/** What the patch says at a path of the child. */
function patchAt(patch: JsonObject, path: FieldPath): Json | undefined {
  const stepInPatch = (step: Step): Step => (step.type === 'index' ? { type: 'item', keys: headOf(step) } : step);
  return valueAt(patch, path.map(stepInPatch));
}

/** The opposite of `exactly`. */
function plainly(patch: Json | undefined): Json {
  if (Array.isArray(patch)) return patch.filter((item, at) => at > 0 || fieldOf(item, '$patch') !== 'replace');
  if (!isObject(patch)) return patch ?? null;
  const { $patch, $index, $value, ...fields } = patch;
  if ($patch === 'delete') return null;
  return $value === undefined ? fields : plainly($value);
}

/** The value that the patch leaves at one of its accepted paths: null for a removal, and the items' keys for an order. */
export function acceptedValueAt(patch: JsonObject, path: FieldPath): Json {
  const last = path.at(-1);
  if (last?.type === 'field' && setsOrder(patch, path))
    return fieldOf(patchAt(patch, path.slice(0, -1)), SET_ORDER + last.name)!;
  return plainly(patchAt(patch, path));
}

export function setsOrder(patch: JsonObject, path: FieldPath): boolean {
  const last = path.at(-1);
  return last?.type === 'field' && fieldOf(patchAt(patch, path.slice(0, -1)), SET_ORDER + last.name) !== undefined;
}

export function deletesItem(patch: JsonObject, path: FieldPath): boolean {
  return fieldOf(patchAt(patch, path), '$patch') === 'delete';
}
