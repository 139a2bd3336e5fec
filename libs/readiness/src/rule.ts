// The form of the built-in rules.
import type { Expressions } from './compiled-rule';

/** What the message of an object that is not ready may show. */
export interface Shown {
  /** The field of the status that has a phase. Its values must be a fixed set in the project's API. */
  readonly phase?: string;
  /** The types of the conditions that should be True, the most telling first. */
  readonly good?: readonly string[];
  /** The types of the conditions that should not be. */
  readonly bad?: readonly string[];
  /** A list in the status whose items have conditions too. */
  readonly within?: string;
  /** The whole message, where `inProgress` is true. */
  readonly inProgress?: string;
  /** The message where no phase and no condition tells more. */
  readonly otherwise?: string;
}

/** The expressions are those of a spec's rule, but a missing `status` is an empty one. */
export interface BuiltInRule extends Expressions {
  /** As `Kind.group`. */
  readonly kinds: readonly string[];
  /** For kinds that nobody can list: a custom resource with any of these fields has the rule too. */
  readonly fields?: readonly string[];
  /** The controller lets `status.observedGeneration` fall behind, so waiting for it might not end. */
  readonly ignoresObservedGeneration?: true;
  readonly shows: Shown;
}

export interface Project {
  readonly name: string;
  readonly rules: readonly BuiltInRule[];
}

export function inGroup(group: string, ...kinds: string[]): string[] {
  return kinds.map((kind) => `${kind}.${group}`);
}
