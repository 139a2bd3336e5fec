// A JSON value whose strings may contain `${...}`.
import { checkDepth, Fault, type Budget, type Expression } from '@plumbline/cel';
import { isObject, type FieldPath, type Json } from '@plumbline/model';
import { at, below } from '../refusal';

/** A string with at least one expression. */
export interface Slot {
  type: 'slot';
  /** The slot's path in the whole definition, which errors name. */
  definitionPath: FieldPath;
  /** The slot's path in its template, and so in the rendered object. */
  path: FieldPath;
  parts: (string | Expression)[];
}

export type Piece = Slot | { type: 'constant'; value: Json } | { type: 'list'; items: Piece[] } | MapPiece;
type MapPiece = { type: 'map'; entries: [string, Piece][] };

export interface Template {
  root: Piece;
  slots: Slot[];
  /** What copying the template's constants costs, in steps. */
  weight: number;
}

export type ExpressionCompiler = (source: string) => Expression;

export function expressionsOf({ parts }: Slot): Expression[] {
  return parts.filter((part) => typeof part !== 'string');
}

/** The position of the `}` that closes the expression starting at `from`, or -1. */
function endOf(text: string, from: number, budget: Budget): number {
  let depth = 0;
  let quote = '';
  for (let i = from; i < text.length; i++) {
    const character = text[i]!;
    budget.spend(0.1);
    if (quote) {
      if (character === '\\') i++;
      else if (character === quote) quote = '';
    } else if (character === '"' || character === "'") quote = character;
    else if (text.startsWith('${', i))
      throw new Fault('an expression holds another; for a literal ${X}, write ${"${X}"}');
    else if (character === '{') depth++;
    else if (character === '}' && depth-- === 0) return i;
  }
  if (quote && text.includes('}', from)) throw new Fault(`an expression has an unclosed ${quote}`);
  return -1;
}

function partsOf(text: string, compile: ExpressionCompiler, budget: Budget): Slot['parts'] {
  const parts: Slot['parts'] = [];
  let done = 0;
  for (let start = text.indexOf('${'); start >= 0; start = text.indexOf('${', done)) {
    const end = endOf(text, start + 2, budget);
    if (end < 0) break;
    parts.push(text.slice(done, start), compile(text.slice(start + 2, end)));
    done = end + 1;
  }
  return [...parts, text.slice(done)].filter((part) => part !== '');
}

export function compileTemplate(
  value: Json,
  templatePath: FieldPath,
  compile: ExpressionCompiler,
  budget: Budget,
): Template {
  const slots: Slot[] = [];
  const trail: (string | number)[] = [];
  let weight = 0;

  function inside(key: string | number, inner: Json): Piece {
    trail.push(key);
    weight += String(key).length / 16;
    const piece = pieceOf(inner);
    trail.pop();
    return piece;
  }

  function pieceOf(node: Json): Piece {
    checkDepth(trail.length);
    budget.spend(4);
    weight += 1 + (typeof node === 'string' ? node.length / 16 : 0);
    if (Array.isArray(node)) return { type: 'list', items: node.map((item, index) => inside(index, item)) };
    if (isObject(node)) {
      const present = Object.entries(node).filter((entry): entry is [string, Json] => entry[1] !== undefined);
      return { type: 'map', entries: present.map(([key, inner]) => [key, inside(key, inner)]) };
    }
    if (typeof node !== 'string' || !node.includes('${')) return { type: 'constant', value: node };
    const path = below([], ...trail);
    const definitionPath = [...templatePath, ...path];
    const parts = at(definitionPath, () => partsOf(node, compile, budget));
    const slot: Slot = { type: 'slot', definitionPath, path, parts };
    if (expressionsOf(slot).length === 0) return { type: 'constant', value: node };
    slots.push(slot);
    return slot;
  }

  const root = at(templatePath, () => pieceOf(value));
  return { root, slots, weight };
}

/**
 * A new value with each slot filled. A slot without a result is left out, with its key. `onFilled` is given each filled
 * slot and its path in the new value. That differs from `slot.path` if an earlier item of a list was left out.
 */
export function fillTemplate(
  { root }: Template,
  results: ReadonlyMap<Slot, Json | undefined>,
  onFilled?: (slot: Slot, trail: readonly (string | number)[]) => void,
): Json | undefined {
  const trail: (string | number)[] = [];

  function inside(key: string | number, piece: Piece): Json | undefined {
    trail.push(key);
    const value = fill(piece);
    trail.pop();
    return value;
  }

  function fill(piece: Piece): Json | undefined {
    switch (piece.type) {
      case 'constant':
        return piece.value;
      case 'slot':
        if (results.get(piece) !== undefined) onFilled?.(piece, trail);
        return results.get(piece);
      case 'map':
        return Object.fromEntries(
          piece.entries.map(([key, inner]) => [key, inside(key, inner)]).filter(([, value]) => value !== undefined),
        );
      case 'list': {
        const items: Json[] = [];
        for (const inner of piece.items) {
          const value = inside(items.length, inner);
          if (value !== undefined) items.push(value);
        }
        return items;
      }
    }
  }

  return fill(root);
}
