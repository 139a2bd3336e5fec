type LogMethod = (fields: object, message: string) => void;

/** The part of pino that the libraries use. */
export interface Log {
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}
