// Prisma types every JSON column as any JSON. The store reads back only what it wrote, so it asserts the shape here.
import { Prisma } from './generated/client';

/** `row` as a `Row`. The compiler checks that every field is there, and the type of all but the `Narrowed` ones. */
export function narrowed<Row, Narrowed extends keyof Row>(row: Omit<Row, Narrowed> & Record<Narrowed, unknown>): Row {
  return row as Row;
}

/** Prisma's input type refuses an interface, which has no index signature. */
export function jsonColumn(value: object): Prisma.InputJsonValue {
  return value;
}

/** An absent value is SQL's NULL. Given as it is, Prisma would skip undefined and refuse null. */
export function nullableJsonColumn(value: object | null | undefined): Prisma.InputJsonValue | typeof Prisma.DbNull {
  return value ?? Prisma.DbNull;
}
