export const TASK_STATES = ['pending', 'claimed', 'done'] as const;
export type TaskState = (typeof TASK_STATES)[number];
export type TaskStatus = 'ok' | 'error';

/** What lists show of a task. Times are epoch milliseconds on the engine's clock. */
export interface Task {
  id: string;
  queue: string;
  state: TaskState;
  /** The start of its text, on one line. */
  preview: string;
  source: string;
  /** The name under which its status reports are kept: its id, unless the publisher chose one. */
  job: string;
  /** Set on a run for a `worker`. Only a worker that allows this repository can claim it. */
  repository?: string;
  publishedAt: number;
  /** Claims so far, not counting those that were handed back. */
  attempts: number;
  maxAttempts: number;
  worker?: string;
  claimedAt?: number;
  leaseUntil?: number;
  completedAt?: number;
  status?: TaskStatus;
  /** Why it is done although nobody completed it. */
  reason?: 'cancelled' | 'abandoned';
}

export interface TaskDetail extends Task {
  task: string;
  result?: string;
}

export interface NewTask {
  task: string;
  source: string;
  queue?: string;
  /** Publishing again with the same key, in the same queue, returns the first task. */
  key?: string;
  job?: string;
  maxAttempts?: number;
  repository?: string;
  /** What a worker needs besides the text. Lists and results never show it. */
  order?: string;
}

export interface Claim extends TaskDetail {
  lease: string;
}

/** Who acts on a task. The lease proves a claim; without it, `holder` must be the one and only party that claimed. */
export interface Actor {
  holder: string;
  lease?: string;
}

export interface Outcome {
  status: TaskStatus;
  result: string;
  /** What a worker hands back besides the text. */
  delivery?: string;
}

export const REPORT_STATES = ['received', 'started', 'progress', 'need_input', 'done', 'failed'] as const;
export type ReportState = (typeof REPORT_STATES)[number];

export interface NewReport {
  /** A task's id, or any other job name. */
  job: string;
  state: ReportState;
  source: string;
  message?: string;
  step?: string;
  percent?: number;
}

export interface Report extends NewReport {
  id: string;
  at: number;
}

/** A report that is not stored is no error: the reporter has nothing to put right. */
export type ReportOutcome = 'stored' | 'disabled' | 'throttled' | 'late';

/** The sum of one job's reports. */
export interface Job {
  job: string;
  state: ReportState;
  terminal: boolean;
  /** It was received or started, and has not ended. */
  open: boolean;
  percent?: number;
  step?: string;
  message?: string;
  receivedAt?: number;
  startedAt?: number;
  lastAt: number;
  idleMs: number;
  /** Open, and silent for ten minutes. */
  stale: boolean;
}

/** Announced once stored, to every machine on the queue. After `resync`, anything may have changed. */
export type Change =
  | { kind: 'task'; id: string; state: TaskState; lane: string; leaseMs?: number }
  | { kind: 'report'; job: string }
  | { kind: 'resync' };

export interface ClientSeen {
  name: string;
  version: string;
  transport: 'stdio' | 'http';
  protocolVersion?: string;
  firstSeenAt: number;
  lastSeenAt: number;
  initializations: number;
}
