// The functions that an expression may call.
import { Environment } from '@marcbachmann/cel-js';
import type { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { Fault } from './budget';
import { COLLECTION_FUNCTIONS, REWRITE_FUNCTIONS } from './collection-functions';
import { ENCODING_FUNCTIONS } from './encoding-functions';
import type { FunctionTable } from './function-table';
import { budget, registerMeters } from './meter';
import { Quantity, QUANTITY_FUNCTIONS } from './quantity';
import { TEXT_FUNCTIONS } from './text-functions';
import { Omitted, timestampText } from './value';

/** The library lets none of its functions be replaced, so ours have a prefix. */
export const OWN_PREFIX = 'own_';

const NAME = /\w+(?=\()/;

const OWN: FunctionTable = {
  ...TEXT_FUNCTIONS,
  ...COLLECTION_FUNCTIONS,
  ...ENCODING_FUNCTIONS,
  ...QUANTITY_FUNCTIONS,
  'omit(): dyn': () => new Omitted(),
};

const INTERNAL: FunctionTable = {
  ...REWRITE_FUNCTIONS,
  // The library parses a duration in cubic time.
  'durationText(string): string': (text: string) => {
    if (text.length > 40) throw new Fault('a duration has at most 40 characters');
    budget().spend(text.length ** 2);
    return text;
  },
};

const MISSING_CONVERSIONS: FunctionTable = {
  'string(google.protobuf.Timestamp): string': timestampText,
  'string(google.protobuf.Duration): string': (duration: Duration) => `${duration.valueOf() / 1000}s`,
  'int(google.protobuf.Timestamp): int': (time: Date) => BigInt(Math.floor(time.getTime() / 1000)),
  'int(uint): int': ({ value }: UnsignedInt) => {
    if (value >= 2n ** 63n) throw new Fault('integer overflow');
    return value;
  },
};

export const OWN_NAMES = new Set(Object.keys(OWN).map((signature) => NAME.exec(signature)![0].replace('_', '.')));

/** The library's functions that an expression may call: those whose cost is linear in their arguments. */
export const LIBRARY_NAMES = new Set(
  `bool bytes double duration dyn int string timestamp type uint size startsWith endsWith substring trim
   hasValue value or orValue optional.of optional.none getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear
   getHours getMilliseconds getMinutes getMonth getSeconds`.split(/\s+/),
);

const OPTIONS = { unlistedVariablesAreDyn: true, homogeneousAggregateLiterals: false, enableOptionalTypes: true };

/** Parses what users write. */
export const sourceEnvironment = new Environment({ ...OPTIONS, limits: { maxAstNodes: 2000, maxDepth: 64 } });

/** Checks and runs the rewritten expression, which counts its own cost. */
export const meteredEnvironment = new Environment({ ...OPTIONS, limits: { maxDepth: 2000 } })
  .registerType('Omitted', Omitted)
  .registerType('Quantity', Quantity)
  .registerOperator('Quantity == Quantity', (a: Quantity, b: Quantity) => a.billionths === b.billionths);

function register(table: FunctionTable, prefix: string): void {
  for (const [signature, handler] of Object.entries(table)) {
    meteredEnvironment.registerFunction(signature.replace(NAME, `${prefix}$&`), handler as () => unknown, {
      async: false,
    });
  }
}

registerMeters(meteredEnvironment);
register({ ...OWN, ...INTERNAL }, OWN_PREFIX);
register(MISSING_CONVERSIONS, '');
