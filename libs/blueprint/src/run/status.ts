import { isObject, MASK, type Json, type JsonObject } from '@plumbline/model';
import type { Blueprint } from '../blueprint';
import { variablesOf } from '../graph/resource';
import { fillTemplate, type Piece, type Slot } from '../graph/template';
import { refusal } from '../refusal';
import { NO_LOCALS, Wait, type Renderer } from './renderer';

/** A status is bounded because it is stored with the composition, and written to its root. */
const MAX_STATUS_LENGTH = 256 * 1024;

/** Leaves out each mapping of the status in which no field is known yet. */
function withoutEmpty(value: JsonObject, piece: Piece): JsonObject {
  const inner = new Map(piece.type === 'map' ? piece.entries : []);
  const entries = Object.entries(value).flatMap(([name, member]) => {
    const declared = inner.get(name);
    if (declared?.type !== 'map' || !isObject(member)) return [[name, member]];
    const kept = withoutEmpty(member, declared);
    return Object.keys(kept).length > 0 ? [[name, kept]] : [];
  });
  return Object.fromEntries(entries);
}

/**
 * The fields of the status that can be evaluated now. A resource that they read must be applied, but need not be ready.
 */
export async function statusOf({ status, secretSlots }: Blueprint, renderer: Renderer): Promise<JsonObject> {
  const results = new Map<Slot, Json>();
  let length = 0;
  for (const slot of status.slots) {
    if (!variablesOf([slot]).every((name) => renderer.variables.has(name))) continue;
    try {
      const value = (await renderer.value(slot, NO_LOCALS)) ?? null;
      if (value !== null) results.set(slot, secretSlots.has(slot) ? MASK : value);
    } catch (error) {
      if (!(error instanceof Wait)) throw error;
    }
    length += JSON.stringify(results.get(slot) ?? null).length;
    if (length > MAX_STATUS_LENGTH)
      throw refusal(slot.definitionPath, `a status has at most ${MAX_STATUS_LENGTH} characters`);
  }
  return withoutEmpty(fillTemplate(status, results) as JsonObject, status.root);
}
