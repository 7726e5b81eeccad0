import { z } from 'zod';
import { duration } from '../shared/fields.ts';
import { MIN_LEASE_MS } from './limits.ts';
import { parseReportState, REPORT_WORDS } from './status-rules.ts';

/** A task's id is a job name too. */
export const jobName = z
  .string()
  .trim()
  .refine((name) => /^[\w.:-]{1,120}$/.test(name), 'takes up to 120 of A-Z, a-z, 0-9, ".", "_", ":" and "-"');

export const leaseLength = duration('s').refine(
  (ms) => ms >= MIN_LEASE_MS,
  `must be at least ${MIN_LEASE_MS}ms`,
);

export const reportState = z.string().transform((word, context) => {
  const state = parseReportState(word);
  if (state) return state;
  context.addIssue(`"${word}" is not a state; use ${REPORT_WORDS}`);
  return z.NEVER;
});
