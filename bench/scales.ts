/** Scenarios of growth compare the size given here with this many times it. */
export const GROWTH = 10;

const full = {
  rounds: 3,
  firstApply: 1000,
  /** The children of the large composition. Small ones have 20. */
  large: 2000,
  edits: 200,
  storm: 500,
  subscriptions: 100,
  workspaces: 100,
  manyWorkspaces: 10_000,
  restarts: 5,
  idleMs: 30_000,
  children: 5000,
  compositions: 1000,
  consumers: 200,
  /** With its first root, that is all that one consumer may have. */
  flood: 999,
  fleetMembers: 20,
  fleetRounds: 5,
  historyRows: 100_000,
  pageSize: 100,
  /** Of whatever takes only milliseconds. */
  repeats: 21,
  bodyMiB: 3,
  /** The keys or items of one object, and how often each figure about it is sampled. */
  objectParts: 2000,
  objectRounds: 5,
  diffLines: 20_000,
  consoleRounds: 5,
};

export type Scale = typeof full;

const quick: Scale = {
  rounds: 1,
  firstApply: 100,
  large: 200,
  edits: 20,
  storm: 50,
  subscriptions: 4,
  workspaces: 5,
  manyWorkspaces: 40,
  restarts: 1,
  idleMs: 3000,
  children: 100,
  compositions: 100,
  consumers: 4,
  flood: 20,
  fleetMembers: 2,
  fleetRounds: 1,
  historyRows: 5000,
  pageSize: 5,
  repeats: 3,
  bodyMiB: 0.3,
  objectParts: 100,
  objectRounds: 1,
  diffLines: 2000,
  consoleRounds: 1,
};

export const SCALES = { full, quick };
