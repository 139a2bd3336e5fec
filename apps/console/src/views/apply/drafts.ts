// What was typed outlasts a look at another view, and a session that ends. It may hold Secrets, so it is in memory alone.
import { useState } from 'react';

export interface Draft {
  name: string;
  text: string;
  /** It is used in place of the text. */
  file?: File;
  namespace: string;
  source: string;
  createNamespace: boolean;
  adopt: boolean;
}

const EMPTY: Draft = { name: '', text: '', namespace: '', source: '', createNamespace: false, adopt: false };

const drafts = new Map<string, Draft>();

export function useDraft(key: string): { draft: Draft; change(changes: Partial<Draft>): void; discard(): void } {
  const [draft, setDraft] = useState(drafts.get(key) ?? EMPTY);
  const change = (changes: Partial<Draft>): void => {
    drafts.set(key, { ...draft, ...changes });
    setDraft({ ...draft, ...changes });
  };
  return { draft, change, discard: () => void drafts.delete(key) };
}
