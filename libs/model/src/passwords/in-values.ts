// Finds passwords in JSON values and in field paths, by the names around them.
import { isUtf8 } from 'node:buffer';
import { valueAt } from '../field-access';
import { parsePath, printPath, type FieldPath, type Scalar, type Step } from '../field-path';
import { fieldOf, isObject, type Json, type JsonObject } from '../json';
import { MASK } from '../mask';
import { maskUrls, SHORT_FLAGS, withMask, type Hide } from './forms';
import { maskText } from './in-text';
import { isHarmless, namesPassword, PASSWORD_HINT, secrecyOf, type Secrecy } from './names';

/** The fields that may say what a `value` beside them is. */
const LABELS = ['name', 'key', 'parameterName', 'path'];

const MIN_ENCODED_LENGTH = 12;

/** A map or a list is read once, however many of its parts are asked about. It must not change afterwards. */
function once<Whole extends object, Answer>(read: (whole: Whole) => Answer): (whole: Whole) => Answer {
  const answers = new WeakMap<Whole, Answer>();
  return (whole) => {
    if (!answers.has(whole)) answers.set(whole, read(whole));
    return answers.get(whole)!;
  };
}

const isLabelledPassword = once((item: JsonObject): boolean =>
  LABELS.map((name) => fieldOf(item, name)).some((label) => typeof label === 'string' && namesPassword(label)),
);

/** Such as `{name: DB_PASSWORD, value: x}`. The other fields of a volume named `db-secret` hold none. */
function isNamedValue(item: Json | undefined, name: string): boolean {
  return isObject(item) && /^(values?|\w+Value|default)$/.test(name) && isLabelledPassword(item);
}

/** `{name: db, key: password}` selects a key of a Secret. Such a key is words, and a real one is not. */
const selectsKey = once((map: JsonObject): boolean => {
  const name = fieldOf(map, 'name') ?? fieldOf(map, 'secretName');
  const key = fieldOf(map, 'key');
  return name !== undefined && typeof key === 'string' && /^([a-z._-]+|[A-Z_]+)$/.test(key);
});

/** Whether the map around a field says that it is a password, where its name does not. */
function isPasswordIn(map: Json | undefined, name: string, above: Secrecy): boolean {
  if (!isObject(map)) return false;
  if (name === 'key') return above !== 'none' && !selectsKey(map);
  if (name === 'data' || name === 'stringData') return fieldOf(map, 'kind') === 'Secret';
  return isNamedValue(map, name);
}

const PROGRAMS = SHORT_FLAGS.map((one) => ({ ...one, pattern: new RegExp(String.raw`^(?:\S*/)?${one.program} `) }));

const programOf = once((list: Json[]) => {
  const start = list.slice(0, 2).map((word) => (typeof word === 'string' ? `${word} ` : ''));
  return PROGRAMS.find(({ pattern }) => pattern.test(start.join('')));
});

/** Such as the last item of `[mysql, -px]` and of `[redis-cli, -a, x]`. */
function followsShortFlag(list: Json[], index: number): boolean {
  const program = programOf(list);
  const value = list[index];
  if (!program || typeof value !== 'string') return false;
  const { flag, takesSpace } = program;
  return (value !== flag && value.startsWith(flag)) || (takesSpace && list[index - 1] === flag);
}

/** Such as the `x` of `[--password, x]`, and the `me:x` of `[curl, -u, me:x]`. */
function followsFlag(list: Json[], index: number): boolean {
  const flag = list[index - 1];
  const value = list[index];
  if (followsShortFlag(list, index)) return true;
  if (typeof flag !== 'string' || (typeof value === 'string' && value.startsWith('--'))) return false;
  if (flag === '-u' || flag === '--user') return typeof value === 'string' && /^[^:]*:(?!\d+$|\/\/)/.test(value);
  return /^-[\w.-]+$/.test(flag) && namesPassword(flag);
}

const flaggedIn = once((list: Json[]): Set<Json> => new Set(list.filter((_, index) => followsFlag(list, index))));

/** Such as a config file in `binaryData`. */
function encodesPassword(text: string): boolean {
  if (text.length < MIN_ENCODED_LENGTH || !/^[A-Za-z\d+/]+={0,2}$/.test(text)) return false;
  const bytes = Buffer.from(text, 'base64');
  if (!isUtf8(bytes)) return false;
  const decoded = bytes.toString();
  return maskText(decoded) !== decoded;
}

/** A copy of `value` without its passwords. `secrecy` is what its own path says of it. */
export function maskValue(value: Json, secrecy: Secrecy = 'none', hide: Hide = withMask): Json {
  if (Array.isArray(value)) {
    return value.map((item, index) => maskValue(item, followsFlag(value, index) ? 'all' : secrecy, hide));
  }
  if (isObject(value)) {
    const entries = Object.entries(value).map(([name, inner]) => [
      maskUrls(name, hide),
      inner && maskValue(inner, isPasswordIn(value, name, secrecy) ? 'all' : secrecyOf(name, secrecy), hide),
    ]);
    return Object.fromEntries(entries) as Json;
  }
  if (secrecy !== 'none') return isHarmless(String(value)) ? value : hide(String(value));
  if (typeof value !== 'string') return value;
  return encodesPassword(value) ? hide(value) : maskText(value, hide);
}

export function passwordsIn(value: Json): string[] {
  const passwords: string[] = [];
  maskValue(value, 'none', (password) => {
    if (password !== MASK) passwords.push(password);
    return MASK;
  });
  return passwords;
}

function maskStep(step: Step, secrecy: Secrecy): Step {
  if (step.type === 'field') return { ...step, name: maskUrls(step.name) };
  if (step.type === 'member') return { ...step, value: maskValue(step.value, secrecy) as Scalar };
  return step.type === 'item' ? { ...step, keys: maskValue(step.keys, secrecy) as typeof step.keys } : step;
}

/** The path without the passwords in its keys and members, and what it says of the value that it leads to. */
export function readPath(text: string): { masked: string; secrecy: Secrecy } {
  let secrecy: Secrecy = 'none';
  if (!PASSWORD_HINT.test(text) && !/[@ ]/.test(text)) return { masked: text, secrecy };
  const steps = parsePath(text).map((step, at, path) => {
    const masked = maskStep(step, secrecy);
    const parent = path[at - 1];
    if (step.type === 'field') {
      const isNamedByItem = parent?.type === 'item' && isNamedValue(parent.keys, step.name);
      secrecy = isNamedByItem ? 'all' : secrecyOf(step.name, secrecy);
    }
    return masked;
  });
  return { masked: printPath(steps), secrecy };
}

export function maskPath(text: string): string {
  return readPath(text).masked;
}

function isMarkedIn(parent: Json | undefined, step: Step, above: Secrecy): boolean {
  if (step.type === 'field') return isPasswordIn(parent, step.name, above);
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
  let nodes = objects;
  let isPassword = false;
  let secrecy: Secrecy = 'none';
  const masked = path.map((step): Step => {
    isPassword ||= nodes.some((parent) => isMarkedIn(parent, step, secrecy));
    if (step.type === 'field') secrecy = secrecyOf(step.name, secrecy);
    nodes = nodes.map((parent) => valueAt(parent, [step]));
    if (step.type === 'member' && isPassword) return { ...step, value: MASK };
    if (step.type !== 'item') return step;
    const isHidden = (name: string): boolean => isPassword || nodes.some((item) => isPasswordIn(item, name, secrecy));
    const keys = Object.entries(step.keys).map(([name, value]) => [name, isHidden(name) ? MASK : value]);
    return { ...step, keys: Object.fromEntries(keys) as typeof step.keys };
  });
  return { masked, isPassword };
}

/** A copy of `value` without the passwords that `known` lacks, or undefined if it has no others. */
export function withoutOtherPasswords<T extends Json>(value: T, known: Json): T | undefined {
  const passwords = new Set(passwordsIn(known));
  if (passwordsIn(value).every((password) => passwords.has(password))) return undefined;
  return maskValue(value, 'none', (password) => (passwords.has(password) ? password : MASK)) as T;
}
