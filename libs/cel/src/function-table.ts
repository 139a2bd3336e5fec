/** The implementations of CEL functions, by signature. An underscore stands for a dot: `lists_range` is `lists.range`. */
export type FunctionTable = Record<string, (...args: never[]) => unknown>;
