import type { ChildState } from '../child/state';
import type { WatchedTarget } from '../workspace/target';
import type { ChildWatch } from './child-watch';

/** A child in the inventory, as everyone else sees it. Only the inventory can give it another state. */
export interface Child {
  readonly key: string;
  readonly state: ChildState;
  readonly target: WatchedTarget;
  readonly watch: ChildWatch;
}
