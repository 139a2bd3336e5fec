// What an error from Postgres, its driver or Prisma means.

/** Lost connection, refused login, missing database, exhausted resources, shutdown, timeout, or a standby. */
const SQL_STATE = /^(08|28|3D|53|57|58)[0-9A-Z]{3}$|^25(P03|P04|006)$/;
const SOCKET_CODE = /^(ECONN[A-Z]+|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOTFOUND|EAI_AGAIN)$/;
const PRISMA_CODE = /^P(10\d\d|2024|2037)$/;

/** The driver gives these no code. */
const DRIVER_TEXT =
  /Connection terminated|timeout exceeded when trying to connect|timeout expired|Query read timeout|is not queryable|Cannot use a pool after/;

interface Failure {
  code?: unknown;
  originalCode?: unknown;
  message?: unknown;
  cause?: unknown;
  meta?: { driverAdapterError?: unknown };
}

/** Postgres is down, or too slow to answer. */
export function isUnavailable(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  const { code, originalCode, message, cause, meta } = error as Failure;
  return (
    [SQL_STATE, SOCKET_CODE, PRISMA_CODE].some((pattern) => pattern.test(String(originalCode ?? code))) ||
    (typeof code !== 'string' && DRIVER_TEXT.test(String(message))) ||
    isUnavailable(cause ?? meta?.driverAdapterError)
  );
}

export function isDeadlock(error: unknown): boolean {
  return (error as Failure | undefined)?.code === '40P01';
}
