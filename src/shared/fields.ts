import { z } from 'zod';
import { DAY, parseDuration, type DurationUnit } from './duration.ts';

// Node's timers overflow after 24.8 days.
const MAX_DURATION_MS = 24 * DAY;

/** A duration such as `90s` or `30m`, or a bare number of `bareUnit`. Parses to milliseconds. */
export const duration = (bareUnit: DurationUnit) =>
  z
    .union([z.string(), z.number()])
    .transform((value, context) => {
      const ms = parseDuration(value, bareUnit);
      if (ms !== undefined && ms <= MAX_DURATION_MS) return ms;
      context.addIssue(`"${value}" is not a duration of at most 24d; write it like 90s, 30m or 2h`);
      return z.NEVER;
    })
    .meta({ duration: bareUnit });

export const nonBlank = (maxLength: number) =>
  z
    .string()
    .max(maxLength, {
      // Formatting a number loads ICU, which would slow every start.
      error: () => `is longer than the limit of ${maxLength.toLocaleString('en')} characters`,
    })
    .refine((text) => text.trim() !== '', 'is empty');

export const identifier = z.string().trim().min(1, 'is empty').max(200);
export const path = nonBlank(4096);

export const queueName = z
  .string()
  .trim()
  .refine(
    (name) => /^[\p{L}\p{N}._-]{1,100}$/u.test(name),
    'takes up to 100 letters, digits, dots, dashes and underscores',
  );
