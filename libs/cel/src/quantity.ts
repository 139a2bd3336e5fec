// Kubernetes quantities, such as 500m or 2Gi.
import { billionthsOf } from '@plumbline/model';
import { Fault } from './budget';
import type { FunctionTable } from './function-table';
import { budget } from './meter';

const ONE = 10n ** 9n;

export class Quantity {
  constructor(readonly billionths: bigint) {}
}

function parse(text: string): Quantity | undefined {
  budget().spend(20);
  const billionths = billionthsOf(text);
  return billionths === undefined ? undefined : new Quantity(billionths);
}

function quantity(text: string): Quantity {
  const parsed = parse(text);
  if (!parsed) throw new Fault('the text is not a quantity, such as 500m or 2Gi');
  return parsed;
}

function isInteger({ billionths }: Quantity): boolean {
  return billionths % ONE === 0n && BigInt.asIntN(64, billionths / ONE) === billionths / ONE;
}

function asInteger(value: Quantity): bigint {
  if (!isInteger(value)) throw new Fault('the quantity is not an integer');
  return value.billionths / ONE;
}

const sizeOf = (value: Quantity | bigint): bigint => (typeof value === 'bigint' ? value * ONE : value.billionths);
const signOf = (size: bigint): bigint => BigInt(Math.sign(Number(size)));
const add = (a: Quantity, b: Quantity | bigint): Quantity => new Quantity(sizeOf(a) + sizeOf(b));
const sub = (a: Quantity, b: Quantity | bigint): Quantity => new Quantity(sizeOf(a) - sizeOf(b));

export const QUANTITY_FUNCTIONS: FunctionTable = {
  'quantity(string): Quantity': quantity,
  'isQuantity(string): bool': (text: string) => parse(text) !== undefined,
  'Quantity.add(Quantity): Quantity': add,
  'Quantity.add(int): Quantity': add,
  'Quantity.sub(Quantity): Quantity': sub,
  'Quantity.sub(int): Quantity': sub,
  'Quantity.compareTo(Quantity): int': (a: Quantity, b: Quantity) => signOf(a.billionths - b.billionths),
  'Quantity.isLessThan(Quantity): bool': (a: Quantity, b: Quantity) => a.billionths < b.billionths,
  'Quantity.isGreaterThan(Quantity): bool': (a: Quantity, b: Quantity) => a.billionths > b.billionths,
  'Quantity.sign(): int': ({ billionths }: Quantity) => signOf(billionths),
  'Quantity.isInteger(): bool': isInteger,
  'Quantity.asInteger(): int': asInteger,
  'Quantity.asApproximateFloat(): double': ({ billionths }: Quantity) => Number(billionths) / Number(ONE),
};
