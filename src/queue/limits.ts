import { DAY, MINUTE, SECOND } from '../shared/duration.ts';

export const DEFAULT_QUEUE = 'default';
export const DEFAULT_LEASE_MS = 30 * MINUTE;
export const MIN_LEASE_MS = SECOND / 10;
export const DEFAULT_MAX_ATTEMPTS = 3;
export const MAX_TEXT_CHARS = 1_000_000;
/** How much of a task or result one tool call shows. */
export const MAX_SHOWN_CHARS = 200_000;
export const PREVIEW_CHARS = 100;
export const STALE_AFTER_MS = 10 * MINUTE;
/** Finished tasks and silent jobs are deleted after this long. */
export const RETENTION_MS = 30 * DAY;
