// What an error from Postgres, its driver or Prisma means.

/** Lost connection, refused login, missing database, exhausted resources, shutdown, timeout, or a standby. */
const SQL_STATE = /^(08|28|3D|53|57|58)[0-9A-Z]{3}$|^25(P03|P04|006)$/;
const SOCKET_CODE = /^(ECONN[A-Z]+|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOTFOUND|EAI_AGAIN)$/;
/** Prisma's adapter replaces the code of a socket's error with one of these kinds. */
const ADAPTER_KIND = /^(DatabaseNotReachable|ConnectionClosed|SocketTimeout)$/;
const PRISMA_CODE = /^P(10\d\d|2024|2037)$/;
const DEADLOCK_STATE = '40P01';

/** The driver gives these errors no code. */
const DRIVER_TEXT =
  /Connection terminated|timeout exceeded when trying to connect|timeout expired|Query read timeout|is not queryable|Cannot use a pool after/;

interface Failure {
  code?: unknown;
  /** The SQLSTATE, in an error of Prisma's adapter. */
  originalCode?: unknown;
  kind?: unknown;
  message?: unknown;
  cause?: unknown;
  meta?: { driverAdapterError?: unknown };
}

/** An error and those that it wraps. Prisma wraps its adapter's error, and that wraps what Postgres said. */
function chainOf(error: unknown): Failure[] {
  if (typeof error !== 'object' || error === null) return [];
  const failure: Failure = error;
  return [failure, ...chainOf(failure.cause ?? failure.meta?.driverAdapterError)];
}

/** Postgres is down, or too slow to answer. */
export function isUnavailable(error: unknown): boolean {
  return chainOf(error).some(
    ({ code, originalCode, kind, message }) =>
      [SQL_STATE, SOCKET_CODE, PRISMA_CODE].some((pattern) => pattern.test(String(originalCode ?? code))) ||
      ADAPTER_KIND.test(String(kind)) ||
      (typeof code !== 'string' && DRIVER_TEXT.test(String(message))),
  );
}

export function isDeadlock(error: unknown): boolean {
  return chainOf(error).some(({ code, originalCode }) => (originalCode ?? code) === DEADLOCK_STATE);
}
