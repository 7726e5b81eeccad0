// What status reports mean, as pure functions.
import { STALE_AFTER_MS } from './limits.ts';
import { REPORT_STATES, type Job, type Report, type ReportOutcome, type ReportState } from './types.ts';

export type StoredJob = Omit<Job, 'idleMs' | 'stale'>;

export interface ReportRules {
  enabled: ReportState[];
  maxMessageChars: number;
  minIntervalMs: number;
  progressMinIntervalMs: number;
}

const SPELLINGS = new Map<string, ReportState>([
  ...REPORT_STATES.map((state) => [state, state] as const),
  ['start', 'started'],
  ['need-input', 'need_input'],
  ['finish', 'done'],
  ['fail', 'failed'],
]);

export const REPORT_WORDS = 'received, start, progress, need-input, done or fail';
export const parseReportState = (word: string): ReportState | undefined =>
  SPELLINGS.get(word.trim().toLowerCase());

export function judgeReport(
  job: StoredJob | undefined,
  state: ReportState,
  now: number,
  rules: ReportRules,
): ReportOutcome {
  if (!rules.enabled.includes(state)) return 'disabled';
  if (job?.terminal) return 'late';
  // Only a repeat is held back: a question that follows a progress report at once must not be lost.
  if (job?.state !== state) return 'stored';
  const intervals: Partial<Record<ReportState, number>> = {
    progress: Math.max(rules.progressMinIntervalMs, rules.minIntervalMs),
    need_input: rules.minIntervalMs,
  };
  return now - job.lastAt < (intervals[state] ?? -Infinity) ? 'throttled' : 'stored';
}

export function afterReport(job: StoredJob | undefined, report: Report): StoredJob {
  const terminal = report.state === 'done' || report.state === 'failed';
  const receivedAt = job?.receivedAt ?? (report.state === 'received' ? report.at : undefined);
  const startedAt = job?.startedAt ?? (report.state === 'started' ? report.at : undefined);
  // The sender notes "received" after sending, by when a quick worker may already have begun.
  if (job && report.state === 'received') return { ...job, receivedAt, open: true, lastAt: report.at };
  return {
    job: report.job,
    state: report.state,
    terminal,
    open: !terminal && (receivedAt ?? startedAt) !== undefined,
    percent: report.state === 'done' ? 100 : (report.percent ?? job?.percent),
    step: report.step ?? job?.step,
    message: report.message ?? job?.message,
    receivedAt,
    startedAt,
    lastAt: report.at,
  };
}

export function jobAt(job: StoredJob, now: number): Job {
  const idleMs = Math.max(0, now - job.lastAt);
  return { ...job, idleMs, stale: job.open && idleMs >= STALE_AFTER_MS };
}
