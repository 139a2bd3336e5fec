// Finds passwords in JSON values and in field paths, by the names around them.
import { valueAt } from '../field-access';
import { field, parsePath, printPath, type FieldPath, type Scalar, type Step } from '../field-path';
import { fieldOf, isObject, type Json, type JsonObject } from '../json';
import { MASK } from '../mask';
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

function isMarkedIn(parent: Json | undefined, step: Step): boolean {
  if (step.type === 'field') return isNamedValue(parent, step.name);
  return Array.isArray(parent) && flaggedIn(parent).has(valueAt(parent, [step]) ?? null);
}

/**
 * What `objects` say of a path that the path does not say itself. `.env[0].value` may lead to a password, and
 * `.args[="x"]` and `.env[value="x"]` may spell one out.
 */
export function readNeighbours(
  path: FieldPath,
  objects: readonly (Json | undefined)[],
): { masked: FieldPath; isPassword: boolean } {
  let [nodes, isPassword] = [objects, false];
  const masked = path.map((step): Step => {
    isPassword ||= nodes.some((parent) => isMarkedIn(parent, step));
    nodes = nodes.map((parent) => valueAt(parent, [step]));
    if (step.type === 'member' && isPassword) return { ...step, value: MASK };
    if (step.type !== 'item') return step;
    const isHidden = (name: string): boolean => isPassword || nodes.some((item) => isMarkedIn(item, field(name)));
    const keys = Object.entries(step.keys).map(([name, value]) => [name, isHidden(name) ? MASK : value]);
    return { ...step, keys: Object.fromEntries(keys) as typeof step.keys };
  });
  return { masked, isPassword };
}

/** A copy of `value` without the passwords that `known` lacks, or undefined if it has no others. */
export function withoutOtherPasswords<T extends Json>(value: T, known: Json): T | undefined {
  const passwords = new Set(passwordsIn(known));
  if (passwordsIn(value).every((password) => passwords.has(password))) return undefined;
  return maskValue(value, false, (password) => (passwords.has(password) ? password : MASK)) as T;
}
