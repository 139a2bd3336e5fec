// Finds passwords in JSON values and in field paths, by the names around them.
import { valueAt } from '../field-access';
import { parsePath, printPath, type FieldPath, type Scalar, type Step } from '../field-path';
import { fieldOf, isObject, type Json, type JsonObject } from '../json';
import { maskText, maskUrls, withMask, type Hide } from './in-text';
import { holdsPassword, isHarmless, namesPassword, PASSWORD_HINT } from './names';

/** A map or a list is read once, however many of its parts are asked about. It must not change afterwards. */
function once<Whole extends object, Answer>(read: (whole: Whole) => Answer): (whole: Whole) => Answer {
  const answers = new WeakMap<Whole, Answer>();
  return (whole) => {
    if (!answers.has(whole)) answers.set(whole, read(whole));
    return answers.get(whole)!;
  };
}

const isLabelledPassword = once((item: JsonObject): boolean =>
  ['name', 'key'].map((name) => fieldOf(item, name)).some((label) => typeof label === 'string' && namesPassword(label)),
);

/** Such as `{name: DB_PASSWORD, value: x}`. The other fields of a volume named `db-secret` hold none. */
function isNamedValue(item: Json | undefined, name: string): boolean {
  return isObject(item) && /^(values?|\w+Value|default)$/.test(name) && isLabelledPassword(item);
}

/** Such as the `x` of `[--password, x]`. */
function followsFlag(list: Json[], index: number): boolean {
  const [flag, value] = [list[index - 1], list[index]];
  if (typeof flag !== 'string' || (typeof value === 'string' && value.startsWith('--'))) return false;
  return /^-[\w.-]+$/.test(flag) && namesPassword(flag);
}

const flaggedIn = once((list: Json[]): Set<Json> => new Set(list.filter((_, index) => followsFlag(list, index))));

/** A copy of `value` without its passwords. `isPassword` tells whether its own place says that it is one. */
export function maskValue(value: Json, isPassword = false, hide: Hide = withMask): Json {
  if (Array.isArray(value)) {
    return value.map((item, index) => maskValue(item, isPassword || followsFlag(value, index), hide));
  }
  if (isObject(value)) {
    const entries = Object.entries(value).map(([name, inner]) => [
      maskUrls(name, hide),
      inner && maskValue(inner, holdsPassword(name, isPassword) || isNamedValue(value, name), hide),
    ]);
    return Object.fromEntries(entries) as Json;
  }
  if (isPassword) return isHarmless(String(value)) ? value : hide(String(value));
  return typeof value === 'string' ? maskText(value, hide) : value;
}

export function passwordsIn(value: Json): string[] {
  const passwords: string[] = [];
  maskValue(value, false, (password) => {
    passwords.push(password);
    return '';
  });
  return passwords;
}

function maskStep(step: Step, isPassword: boolean): Step {
  if (step.type === 'field') return { ...step, name: maskUrls(step.name) };
  if (step.type === 'member') return { ...step, value: maskValue(step.value, isPassword) as Scalar };
  return step.type === 'item' ? { ...step, keys: maskValue(step.keys, isPassword) as typeof step.keys } : step;
}

/** The path without the passwords in its keys and members, and whether it names the place of a password. */
export function readPath(text: string): { masked: string; isPassword: boolean } {
  if (!PASSWORD_HINT.test(text) && !text.includes('@')) return { masked: text, isPassword: false };
  let isPassword = false;
  const steps = parsePath(text).map((step, at, path) => {
    const masked = maskStep(step, isPassword);
    const parent = path[at - 1];
    if (step.type === 'field') {
      isPassword =
        holdsPassword(step.name, isPassword) || (parent?.type === 'item' && isNamedValue(parent.keys, step.name));
    }
    return masked;
  });
  return { masked: printPath(steps), isPassword };
}

export function maskPath(text: string): string {
  return readPath(text).masked;
}

/** Whether a neighbour of the value at `path` says that it is a password. A path such as `.env[0].value` does not. */
export function isPasswordByNeighbour(object: Json | undefined, path: FieldPath): boolean {
  let [parent, isPassword] = [object, false];
  for (const step of path) {
    if (step.type === 'index')
      isPassword ||= Array.isArray(parent) && flaggedIn(parent).has(parent[step.index] ?? null);
    if (step.type === 'field') isPassword ||= isNamedValue(parent, step.name);
    parent = valueAt(parent, [step]);
  }
  return isPassword;
}
