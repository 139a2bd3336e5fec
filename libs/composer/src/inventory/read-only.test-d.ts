// Only the inventory can change a child. Nothing runs this file: the type check fails if one of these lines compiles.
import type { Child } from './child';
import type { Inventory } from './inventory';

export function assignmentsThatMustNotCompile(inventory: Inventory, child: Child): void {
  const { state } = child;
  // @ts-expect-error The state cannot be replaced.
  child.state = state;
  // @ts-expect-error Nor can one of its fields.
  state.isDirty = true;
  // @ts-expect-error Nor a retry.
  state.retries.conflicts = 0;
  // @ts-expect-error Nor a column of the row.
  state.stored.intent = undefined;
  // @ts-expect-error Nor a field of its status.
  state.stored.status.failure = undefined;
  // @ts-expect-error Nor a field of its drift record.
  state.stored.record!.state = 'open';
  // @ts-expect-error An index cannot be changed.
  inventory.sets.dirty.add(child);
  // @ts-expect-error Nor can the list of children.
  inventory.all.delete(child.key);
}
