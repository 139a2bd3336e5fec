// Runs slots and templates against the variables of one evaluation, within its budget.
import { Optional } from '@marcbachmann/cel-js';
import {
  Budget,
  celOf,
  Fault,
  jsonOf,
  MAX_TEXT_LENGTH,
  OverBudget,
  Pending,
  quoted,
  runExpression,
  spendOnJson,
  type CelMap,
  type Expression,
} from '@plumbline/cel';
import { printPath, type Json, type JsonObject, type KubeObject } from '@plumbline/model';
import type { Blueprint, Resource, WholeSlot } from '../blueprint';
import { isName } from '../graph/resource';
import { fillTemplate, type Slot } from '../graph/template';
import { at, below, refusal } from '../refusal';

const STEPS_PER_EVALUATION = 2_000_000;
const STEPS_PER_OBJECT = 200_000;

/** The variables of one item of a collection: its iterators in a template, and `each` in `readyWhen`. */
export type Locals = ReadonlyMap<string, unknown>;

export const NO_LOCALS: Locals = new Map();

/** A resource cannot be rendered yet. The message contains no secret, so users may see it. */
export class Wait extends Error {}

function unwrapped(result: unknown): unknown {
  return result instanceof Optional ? result.orValue(null) : result;
}

function textOf(result: unknown): string {
  const value = unwrapped(result);
  // A boolean needs no string(), because unlike a number it has only one spelling.
  if (typeof value === 'boolean') return String(value);
  if (typeof value !== 'string') throw new Fault('a part of a text must be a string; use string()');
  return value;
}

/** The fields whose values are base64 in JSON and bytes in CEL. */
function bytesFieldOf({ apiVersion, kind }: Resource): string | undefined {
  if (apiVersion !== 'v1') return undefined;
  return kind === 'Secret' ? 'data' : kind === 'ConfigMap' ? 'binaryData' : undefined;
}

export class Renderer {
  readonly budget = new Budget(STEPS_PER_EVALUATION, 'evaluating the blueprint');
  readonly variables = new Map<string, unknown>();

  constructor(private readonly blueprint: Blueprint) {}

  /** A live object as expressions see it. */
  async celOfLive(resource: Resource, { metadata, ...rest }: KubeObject): Promise<CelMap> {
    await this.budget.pause();
    const own = new Budget(STEPS_PER_OBJECT, 'reading the live object');
    return at(resource.path, () => {
      const object = celOf({ ...rest, metadata: { ...metadata, managedFields: undefined } }, own) as CelMap;
      const encoded = object.get(bytesFieldOf(resource));
      if (encoded instanceof Map) {
        for (const [key, text] of encoded as CelMap) {
          own.spendOnText(String(text).length);
          encoded.set(key, Buffer.from(String(text), 'base64'));
        }
      }
      this.budget.spend(own.spent);
      return object;
    });
  }

  /** Evaluates a condition. Null counts as false. */
  async isTrue(slot: WholeSlot, locals: Locals): Promise<boolean> {
    return this.run(slot, slot.parts[0], locals, (result) => {
      const value = unwrapped(result) ?? false;
      if (typeof value !== 'boolean') throw new Fault('the result must be a boolean');
      return value;
    });
  }

  async list(slot: WholeSlot): Promise<unknown[]> {
    return this.run(slot, slot.parts[0], NO_LOCALS, (result) => {
      const value = unwrapped(result);
      if (!Array.isArray(value)) throw new Fault('the result must be a list');
      return value;
    });
  }

  async value(slot: Slot, locals: Locals): Promise<Json | undefined> {
    if (slot.parts.length === 1) return this.run(slot, slot.parts[0] as Expression, locals, jsonOf);
    let text = '';
    for (const part of slot.parts) {
      text += typeof part === 'string' ? part : await this.run(slot, part, locals, textOf);
      if (text.length > MAX_TEXT_LENGTH)
        throw refusal(slot.definitionPath, `a string has at most ${MAX_TEXT_LENGTH} characters`);
    }
    at(slot.definitionPath, () => this.budget.spendOnText(text.length));
    return text;
  }

  async render({ template, path }: Resource, locals: Locals): Promise<{ object: JsonObject; secretPaths: string[] }> {
    const results = new Map<Slot, Json | undefined>();
    for (const slot of template.slots) results.set(slot, await this.value(slot, locals));
    await this.budget.pause();
    at(path, () => this.budget.spend(template.weight));
    const secretPaths: string[] = [];
    const object = fillTemplate(template, results, (slot, trail) => {
      if (this.blueprint.secretSlots.has(slot) && !isName(slot)) secretPaths.push(printPath(below([], ...trail)));
    });
    at(path, () => spendOnJson(object, new Budget(STEPS_PER_OBJECT, 'one child')));
    return { object: object as JsonObject, secretPaths };
  }

  private async run<T>(
    slot: Slot,
    expression: Expression,
    locals: Locals,
    convert: (result: unknown, budget: Budget) => T,
  ): Promise<T> {
    await this.budget.pause();
    try {
      const valueOf = (name: string): unknown => (locals.has(name) ? locals : this.variables).get(name);
      return runExpression(expression, valueOf, this.budget, convert);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const isWithheld = this.blueprint.secretSlots.has(slot) && !(error instanceof OverBudget);
      if (error instanceof Pending) {
        throw new Wait(`waits for ${quoted(expression)}${isWithheld ? '' : ` (${error.message})`}`);
      }
      const cause = isWithheld ? 'it failed, and the cause is withheld because it reads a secret' : error.message;
      throw refusal(slot.definitionPath, `${cause}, in ${quoted(expression)}`);
    }
  }
}
