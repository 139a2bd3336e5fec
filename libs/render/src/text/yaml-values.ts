// Builds values from a YAML parser's events as kubectl does, with bounds on what aliases add.
import { isObject, MASK, type Json, type JsonObject, type Scalar } from '@plumbline/model';
import { EVENT_ID, getScalarValue, SCALAR_STYLE, type Event, type ScalarEvent } from 'js-yaml';
import {
  duplicateKey,
  INEXACT_NUMBER,
  MASKED_VALUE,
  TextFault,
  tooDeep,
  type InputLimits,
  type Parsed,
} from './document';
import { plainScalar, spelledScalar } from './scalars';
import type { ParseBudget } from './yaml-events';

export const DEFAULT_MAX_ALIAS_BYTES = 8 * 1024 * 1024;

/** What a value counts for, beyond its text. */
const NODE_BYTES = 8;

const TYPE_OF_TAG = new Map([
  ['!!int', 'number'],
  ['!!float', 'number'],
  ['!!bool', 'boolean'],
  ['!!null', 'object'],
]);

function startOf(event: Event): number {
  if (event.type === EVENT_ID.SCALAR) return Math.max(event.valueStart, event.tagStart, event.anchorStart);
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart;
  return 'start' in event ? event.start : -1;
}

function put(object: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export class YamlValues {
  private next = 0;
  private position = 0;
  /** The size of all that was built, and the deepest level reached, as if every alias were written out. */
  private size = 0;
  private deepest = 0;
  private anchors = new Map<string, { value: Json; size: number; height: number }>();
  private itemStarts: number[] = [];

  constructor(
    private readonly text: string,
    private readonly events: Event[],
    private readonly limits: InputLimits,
    private readonly budget: ParseBudget,
  ) {}

  *documents(): Generator<Parsed> {
    while (this.events[this.next++]) {
      this.anchors = new Map();
      this.itemStarts = [];
      const start = Math.max(startOf(this.events[this.next]!), 0);
      const value = this.node(0);
      this.next++;
      yield { value, start, itemStarts: this.itemStarts };
    }
  }

  private fail(code: TextFault['code'], message: string): never {
    throw new TextFault(code, this.position, message);
  }

  private reach(depth: number): void {
    if (depth > this.limits.maxDepth) this.fail('TooLarge', tooDeep(this.limits));
    this.deepest = Math.max(this.deepest, depth);
  }

  private closes(): boolean {
    const closes = this.events[this.next]!.type === EVENT_ID.POP;
    if (closes) this.next++;
    return closes;
  }

  private node(depth: number, starts?: number[]): Json {
    const event = this.events[this.next++]!;
    this.position = Math.max(startOf(event), this.position);
    if (event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) throw new Error('YAML events out of order');
    const anchor = event.anchorStart < 0 ? undefined : this.text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.alias(anchor ?? '', depth);

    const sizeBefore = this.size;
    const deepestBefore = this.deepest;
    this.size += NODE_BYTES;
    this.deepest = depth;
    let value: Json;
    if (event.type === EVENT_ID.SCALAR) value = this.scalar(event);
    else value = event.type === EVENT_ID.MAPPING ? this.mapping(depth + 1) : this.sequence(depth + 1, starts);
    if (anchor) this.anchors.set(anchor, { value, size: this.size - sizeBefore, height: this.deepest - depth });
    this.deepest = Math.max(this.deepest, deepestBefore);
    return value;
  }

  private alias(name: string, depth: number): Json {
    const anchor = this.anchors.get(name);
    if (!anchor) this.fail('Unparsable', 'an alias with no anchor before it; quote a value that starts with "*"');
    this.size += anchor.size;
    if ((this.budget.aliases -= anchor.size) < 0) {
      const limit = this.limits.maxAliasBytes ?? DEFAULT_MAX_ALIAS_BYTES;
      this.fail('TooLarge', `aliases expand to more than the limit of ${limit} bytes`);
    }
    this.reach(depth + anchor.height);
    return anchor.value;
  }

  private scalar(event: ScalarEvent): Scalar {
    const text = getScalarValue(this.text, event);
    this.size += text.length;
    if (text === MASK) this.fail('Invalid', `this value ${MASKED_VALUE}`);
    let value: Scalar = text;
    if (event.tagStart >= 0) value = this.tagged(this.text.slice(event.tagStart, event.tagEnd), text);
    else if (event.style === SCALAR_STYLE.PLAIN)
      value = this.limits.keepsSpelling ? spelledScalar(text) : plainScalar(text);
    if (Number.isNaN(value)) this.fail('Invalid', INEXACT_NUMBER);
    return value;
  }

  private tagged(tag: string, text: string): Scalar {
    if (tag === '!!str' || tag === '!!timestamp' || tag === '!') return text;
    if (tag === '!!binary') return Buffer.from(text, 'base64').toString();
    // kubectl drops an unknown tag in silence, and with it most of a password that starts with `!`.
    if (!TYPE_OF_TAG.has(tag)) this.fail('Unparsable', 'an unknown tag; quote a value that starts with "!"');
    const value = plainScalar(text);
    return typeof value === TYPE_OF_TAG.get(tag) ? value : this.fail('Unparsable', `this value is not a ${tag}`);
  }

  private sequence(depth: number, starts?: number[]): Json[] {
    this.reach(depth);
    const list: Json[] = [];
    while (!this.closes()) {
      starts?.push(Math.max(startOf(this.events[this.next]!), this.position));
      list.push(this.node(depth));
    }
    return list;
  }

  private mapping(depth: number): JsonObject {
    this.reach(depth);
    const object: JsonObject = {};
    /** Once a merge has brought keys in, those that the mapping itself wrote. */
    let written: Set<string> | undefined;
    while (!this.closes()) {
      const keyEvent = this.events[this.next]!;
      const key = this.key(depth);
      if (key === '<<' && keyEvent.type === EVENT_ID.SCALAR && keyEvent.style === SCALAR_STYLE.PLAIN) {
        written ??= new Set(Object.keys(object));
        // The sources' keys land on this level, whatever wraps them.
        this.merge(object, this.node(depth - (this.events[this.next]!.type === EVENT_ID.SEQUENCE ? 2 : 1)));
        continue;
      }
      if (written ? written.has(key) : Object.hasOwn(object, key)) this.fail('Unparsable', duplicateKey(key));
      written?.add(key);
      put(object, key, this.node(depth, depth === 1 && key === 'items' ? this.itemStarts : undefined));
    }
    return object;
  }

  private key(depth: number): string {
    const key = this.node(depth);
    if (typeof key !== 'object') return String(key);
    return this.fail('Unparsable', 'a key must be text; is this a template, such as {{ ... }}, that was not rendered?');
  }

  /** As in kubectl, a merge overrides the keys above it, and the first of several sources wins. */
  private merge(object: JsonObject, sources: Json): void {
    for (const source of [sources].flat().reverse()) {
      if (!isObject(source)) this.fail('Unparsable', '"<<" takes a map or a list of maps');
      for (const key of Object.keys(source)) put(object, key, source[key]);
    }
  }
}
