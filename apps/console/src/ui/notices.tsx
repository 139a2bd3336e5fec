// One short message at a time, which says what an action has done, or why it cannot be taken.
import { useSyncExternalStore, type ReactNode } from 'react';

const SHOWN_MS = 7000;

let current = '';
let timer: number | undefined;
const listeners = new Set<() => void>();

export function notify(text: string): void {
  current = text;
  for (const listener of listeners) listener();
  clearTimeout(timer);
  if (text) timer = window.setTimeout(() => notify(''), SHOWN_MS);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function Notices(): ReactNode {
  const text = useSyncExternalStore(subscribe, () => current);
  return (
    <div className="notices" aria-live="polite">
      {text && <p>{text}</p>}
    </div>
  );
}
