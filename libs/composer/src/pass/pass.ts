// What the steps of one pass share.
import type { Situation } from '@plumbline/planner';
import type { CompositionHeader, Load } from '@plumbline/store';
import type { Children } from '../composition/children';
import type { Goal } from '../composition/goal';
import type { Review } from '../restores/review';
import type { Home } from '../workspace/home';
import type { Ledger } from './ledger';

export interface Pass {
  home: Home;
  header: CompositionHeader;
  load: Load;
  children: Children;
  goal: Goal;
  review: Review;
  situation: Situation;
  /** Replaced after each commit. */
  ledger: Ledger;
}

/** `the spec Composition shop composes`, with a root's own kind and name where it has one. */
export function specPhrase({ name, owner }: CompositionHeader): string {
  return `the spec ${owner?.type === 'root' ? `${owner.kind} ${owner.name}` : `Composition ${name}`} composes`;
}
