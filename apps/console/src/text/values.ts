// Users' values as text, with nothing hidden.
import { withLocalTimes } from './times';

/** Control and format characters, such as a zero-width space or a change of direction, would make two values look alike. */
export function visible(text: string): string {
  return text.replace(/[^\P{C}\t]|[\p{Zl}\p{Zp}]|[^\P{Zs} ]/gu, (one) =>
    one === '\r' ? '\\r' : `\\u{${one.codePointAt(0)!.toString(16)}}`,
  );
}

/** For a message or a reason, in which only a change of direction could mislead. */
export const prose = (text: string): string => withLocalTimes(text).replace(/[\u202a-\u202e\u2066-\u2069]/g, visible);

/** As JSON, so that `"5"` is not taken for `5`. */
export const valueText = (value: unknown): string => visible(JSON.stringify(value) ?? '');

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

/** A long name is told from its like by its end as much as by its start. */
export function shortName(name: string, length: number): string {
  const half = Math.floor((length - 1) / 2);
  return name.length > length ? `${name.slice(0, half)}…${name.slice(-half)}`.toWellFormed() : name;
}

/** Both texts in at most `length` characters, from shortly before their first difference. */
export function shortPair(one: string, other: string, length: number): [string, string] {
  let common = 0;
  while (common < one.length && one[common] === other[common]) common += 1;
  const fits = Math.max(one.length, other.length) <= length;
  const start = fits || one === other || common < length / 2 ? 0 : common - Math.floor(length / 3);
  const cut = (text: string): string => shortened(start ? `…${text.slice(start).toWellFormed()}` : text, length);
  return [cut(one), cut(other)];
}

/** Only an `https` source becomes a link. One with a user name could pass for another host. */
export function linkOf(source: string): string | undefined {
  const url = /^https:\/\/\S+$/i.test(source) && URL.canParse(source) ? new URL(source) : undefined;
  return url && !url.username && !url.password ? url.href : undefined;
}
