import type { DriftState, HistoryEntry } from '@plumbline/model';

export interface Message {
  /** The same for every repeat. It has no dot. */
  id: string;
  contentType: string;
  body: string;
}

/** Whom a message is from. */
export interface Sender {
  tenant: string;
  /** The origin of the console. */
  consoleUrl: string;
  /** The subscription's, for a link to the same entries in the history. */
  filter?: object | null;
}

/** An entry of the history, or a sample that looks like one. */
export interface Told extends Omit<HistoryEntry, 'type'> {
  type: HistoryEntry['type'] | 'subscription.test';
  /** For a chat: the state that its drift record has by now. */
  stateNow?: DriftState;
}

/** A `seq` is used again after the restore of a backup, and a receiver would then drop new entries as repeats. A hash is not. */
export const idOf = ({ hash }: Pick<Told, 'hash'>): string => `msg_${hash}`;

export function placeOf({ workspace, composition }: Pick<Told, 'workspace' | 'composition'>): string {
  return [workspace, composition].filter(Boolean).join('/');
}
