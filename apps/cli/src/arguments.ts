// Parsers for the values of arguments and options.
import { InvalidArgumentError } from 'commander';
import { parseDuration } from '@plumbline/model';

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError('Give a whole number.');
  return Number(value);
}

export function milliseconds(value: string): number {
  const ms = parseDuration(value);
  if (!ms || ms > 3e12) throw new InvalidArgumentError('Give a duration above zero, such as 90s, 5m or 1h30m.');
  return ms;
}

/** A time, or a duration that is counted from now in the given direction. */
function timeOrDuration(value: string, direction: 1 | -1): string {
  if (parseDuration(value) !== undefined) return new Date(Date.now() + direction * milliseconds(value)).toISOString();
  if (/^\d{4}-\d\d-\d\d$/.test(value)) return `${value}T00:00:00Z`;
  if (/^\d{4}-\d\d-\d\dT/.test(value)) return value;
  throw new InvalidArgumentError('Give a duration such as 24h, a date such as 2026-03-01, or an RFC 3339 time.');
}

export const pastTime = (value: string): string => timeOrDuration(value, -1);
export const futureTime = (value: string): string => timeOrDuration(value, 1);

export function label(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, text] = /^([^=]+)=(.*)$/.exec(value) ?? [];
  if (key === undefined || text === undefined) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  return { ...earlier, [key]: text };
}

/** For `NAME=VALUE`, where a name may be repeated. `form` is how the help spells it. */
export function valuesByName(form: string): (pair: string, earlier?: Map<string, string[]>) => Map<string, string[]> {
  return (pair, earlier = new Map()) => {
    const [, name, value] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
    if (!name || !value) throw new InvalidArgumentError(`Write it as ${form}.`);
    return new Map(earlier).set(name, [...(earlier.get(name) ?? []), value]);
  };
}
