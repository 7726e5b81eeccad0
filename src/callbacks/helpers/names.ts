import { HOUR } from '../../shared/duration.ts';

export const HELPERS = ['subagent_claude_code', 'subagent_claude_code_claude', 'subagent_codex'] as const;
export type Helper = (typeof HELPERS)[number];

/** The kind of the Harness job that a helper runs as, with which the job's id begins. */
export const HELPER_JOB = 'helper';
export const HELPER_LIMIT_MS = 2 * HOUR;
