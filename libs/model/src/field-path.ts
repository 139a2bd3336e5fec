// The one notation for a path in an object: `.spec.containers[name="web"].image`.

export type Scalar = string | number | boolean | null;

export type Step =
  | { type: 'field'; name: string }
  | { type: 'item'; keys: Record<string, Scalar> }
  | { type: 'member'; value: Scalar }
  | { type: 'index'; index: number }
  | { type: 'any' };

export type FieldPath = readonly Step[];

const PLAIN_NAME = /^[\w-]+$/;
const QUOTED = String.raw`"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"`;
const VALUE = String.raw`${QUOTED}|[^,\]"]+`;
const PAIR = String.raw`(${QUOTED}|[\w-]+)=(${VALUE})`;
const STEP = new RegExp(
  String.raw`\.(?<plain>[\w-]+)|\[(?:(?<quoted>${QUOTED})|(?<index>\d+)|\*|=(?<member>${VALUE})|(?<keys>${PAIR}(?:,${PAIR})*))\]`,
  'sy',
);

export function field(name: string): Step {
  return { type: 'field', name };
}

export function fields(...names: string[]): FieldPath {
  return names.map(field);
}

function printStep(step: Step): string {
  switch (step.type) {
    case 'field':
      return PLAIN_NAME.test(step.name) ? `.${step.name}` : `[${JSON.stringify(step.name)}]`;
    case 'item': {
      const pair = (name: string): string =>
        `${PLAIN_NAME.test(name) ? name : JSON.stringify(name)}=${JSON.stringify(step.keys[name])}`;
      return `[${Object.keys(step.keys).sort().map(pair).join(',')}]`;
    }
    case 'member':
      return `[=${JSON.stringify(step.value)}]`;
    case 'index':
      return `[${step.index}]`;
    case 'any':
      return '[*]';
  }
}

export function printPath(path: FieldPath): string {
  return path.map(printStep).join('') || '.';
}

function parseScalar(text: string): Scalar {
  const isJson = /^("|(true|false|null|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?)$)/.test(text);
  return isJson ? (JSON.parse(text) as Scalar) : text;
}

function parseStep({ plain, quoted, index, member, keys }: Record<string, string | undefined>): Step {
  if (plain !== undefined) return field(plain);
  if (quoted !== undefined) return field(JSON.parse(quoted) as string);
  if (index !== undefined) return { type: 'index', index: Number(index) };
  if (member !== undefined) return { type: 'member', value: parseScalar(member) };
  if (keys === undefined) return { type: 'any' };
  const pairs = [...keys.matchAll(new RegExp(PAIR, 'gs'))].map(([, name = '', value = '']) => [
    name.startsWith('"') ? (JSON.parse(name) as string) : name,
    parseScalar(value),
  ]);
  return { type: 'item', keys: Object.fromEntries(pairs) };
}

/** Throws a SyntaxError that says where the text stops being a path. */
export function parsePath(text: string): FieldPath {
  if (text === '.') return [];
  const steps: Step[] = [];
  STEP.lastIndex = 0;
  do {
    const position = STEP.lastIndex;
    const groups = STEP.exec(text)?.groups;
    if (!groups) {
      throw new SyntaxError(`not a field path at character ${position + 1}; write it like .spec.ports[port=80].name`);
    }
    steps.push(parseStep(groups));
  } while (STEP.lastIndex < text.length);
  return steps;
}

/** A pattern may hold `[*]`, some of an item's keys, and `80` for `"80"`. */
function stepMatches(pattern: Step, step: Step): boolean {
  switch (pattern.type) {
    case 'any':
      return true;
    case 'field':
      return step.type === 'field' && step.name === pattern.name;
    case 'index':
      return step.type === 'index' && step.index === pattern.index;
    case 'member':
      return step.type === 'member' && String(step.value) === String(pattern.value);
    case 'item':
      return (
        step.type === 'item' &&
        Object.entries(pattern.keys).every(
          ([name, value]) => Object.hasOwn(step.keys, name) && String(step.keys[name]) === String(value),
        )
      );
  }
}

/** Whether `path` is at or below `pattern`. */
export function covers(pattern: FieldPath, path: FieldPath): boolean {
  return pattern.length <= path.length && pattern.every((step, i) => stepMatches(step, path[i]!));
}

export function overlaps(a: FieldPath, b: FieldPath): boolean {
  return covers(a, b) || covers(b, a);
}
