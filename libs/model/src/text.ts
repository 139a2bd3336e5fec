// Schemas for the small pieces of text that users choose.
import { z } from 'zod';
import { parseDuration } from './duration';
import { parsePath } from './field-path';
import { messageOf } from './problem';

const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const YEAR_MS = 366 * 24 * 3_600_000;

export const nameSchema = z
  .string()
  .regex(new RegExp(`^${LABEL}$`), 'must be a DNS label: at most 63 lower-case letters, digits and inner hyphens');

/** The name of a workspace, or of a root's composition. */
export const dottedNameSchema = z
  .string()
  .max(400)
  .regex(/^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/, 'must be lower-case letters, digits, inner hyphens and dots');

/** Free text that Postgres can store unchanged. */
export function textSchema(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .refine((text) => !text.includes('\0') && text.isWellFormed(), 'must not hold a NUL or half a surrogate pair');
}

/** Text from elsewhere, cut to a length and made fit to store. */
export function storableText(text: string, maxLength: number): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
  return cut.replaceAll('\0', '\ufffd').toWellFormed();
}

export const globSchema = textSchema(253).min(1);

export const pathSchema = textSchema(1000).superRefine((text, context) => {
  try {
    parsePath(text);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

export const durationSchema = z
  .string()
  .max(40)
  .refine((text) => {
    const ms = parseDuration(text) ?? 0;
    return ms >= 1 && ms <= YEAR_MS;
  }, 'must be a duration such as 90s or 1h30m, above zero and at most a year');

export const timeSchema = z.iso.datetime({
  offset: true,
  error: 'must be an RFC 3339 time, such as 2026-03-01T12:00:00Z',
});
