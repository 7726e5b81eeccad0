// A batch is a run whose work is done by other runs. This is the part of its record that says so.
import type { SnapshotId } from '../../evidence/types.ts';
import type { ModelChoice, Tokens } from '../../harness/host.ts';
import type { SendRequest } from '../../operations/send-request.ts';
import { plural } from '../../shared/text.ts';
import type { CheckResult, Run, RunState } from '../run.ts';
import type { Verdict } from '../verdict.ts';

/** What the batch knows of a task's run. */
export interface TaskProgress {
  sessionId: string;
  state: RunState;
  verdict?: Verdict;
  /** Why it is not verified. */
  problem?: string;
  model: string;
  files: number;
  openFlags: number;
  /** The checks that did not pass, by `checkName`. */
  unpassed?: string[];
  tokens: Tokens;
}

export interface BatchTask {
  id: string;
  after: string[];
  request: SendRequest;
  runId?: string;
  progress?: TaskProgress;
  /** Why it could not be started or merged. */
  error?: string;
  merged?: boolean;
  conflict?: {
    paths: string[];
    /** The merged whole before this task. */
    before: SnapshotId;
    /** And as it was handed to the worker who resolves the conflict. */
    handedOver?: SnapshotId;
  };
}

export interface Batch {
  /** The tasks of `best_of` are attempts at the same one. */
  kind: 'batch' | 'best_of';
  /** Each comes after those that it depends on. */
  tasks: BatchTask[];
  /** Begins the titles of its sessions. */
  title: string;
  /** For its own session, if that is not the default. */
  model?: ModelChoice;
  parallel: number;
  /** Whether a good result goes into the user's folder unasked. */
  applies: boolean;
  /** Without checks of its own, the merged whole must pass its tasks'. */
  hasOwnChecks: boolean;
  /** Where independent tasks start. */
  start?: SnapshotId;
  /** Where the others start: the merged whole so far. */
  latest?: SnapshotId;
  /** The task whose question the batch is showing as its own. */
  asking?: { task: string; askId: string };
  /** Every task has had its turn. */
  gathered?: boolean;
  /** The attempt that won, or is offered. */
  chosen?: string;
  applyError?: string;
}

export type TaskStatus = 'pending' | 'blocked' | 'running' | 'finished' | 'merged' | 'failed';

export function statusesOf({ tasks }: Batch): Map<string, TaskStatus> {
  const statuses = new Map<string, TaskStatus>();
  const isLost = (id: string) => statuses.get(id) === 'failed' || statuses.get(id) === 'blocked';
  for (const { id, after, progress, error, merged } of tasks) {
    const usable = progress?.state === 'completed' && progress.verdict !== 'rejected';
    if (merged) statuses.set(id, 'merged');
    else if (error !== undefined) statuses.set(id, 'failed');
    else if (!progress) statuses.set(id, after.some(isLost) ? 'blocked' : 'pending');
    else statuses.set(id, !progress.verdict ? 'running' : usable ? 'finished' : 'failed');
  }
  return statuses;
}

export const tokensOfTasks = (batch: Batch | undefined): Tokens[] =>
  batch?.tasks.flatMap(({ progress }) => progress?.tokens ?? []) ?? [];

export const checkName = ({ command, directory = '' }: CheckResult): string => `${directory}\n${command}`;

/** What keeps a completed batch from being verified, beyond the evidence of the merged whole. */
export function batchDoubts({ batch, evidence }: Run): string[] {
  const tasks = batch?.kind === 'batch' ? batch.tasks : [];
  const merged = tasks.filter((task) => task.merged).map(({ progress }) => progress);
  const left = tasks.length - merged.length;
  const flagged = merged.filter((progress) => progress?.openFlags).length;
  const ranOnWhole = new Set(evidence.checks.map(checkName));
  const unproven = merged.filter((progress) =>
    progress?.unpassed?.some((name) => !ranOnWhole.has(name)),
  ).length;
  const chosen = batch?.tasks.find(({ id }) => id === batch.chosen);
  return [
    left > 0 && `${plural(left, 'task')} not merged`,
    flagged > 0 && `${plural(flagged, 'task')} with an open flag`,
    unproven > 0 && `${plural(unproven, 'task')} with a check that did not pass`,
    batch?.applies === true &&
      chosen !== undefined &&
      chosen.progress?.verdict !== 'verified' &&
      'no attempt was verified',
    batch?.applyError !== undefined && 'it could not be applied when it ended',
  ].filter((reason) => reason !== false);
}

/** The tasks as callers see them. */
export function describeTasks(batch: Batch) {
  const statuses = statusesOf(batch);
  return batch.tasks.map(({ id, runId, progress, error, conflict, merged }) => ({
    id,
    run_id: runId ?? null,
    session_id: progress?.sessionId ?? null,
    state: progress?.state ?? statuses.get(id) ?? 'pending',
    verdict: progress?.verdict ?? null,
    problem: error ?? progress?.problem ?? null,
    model: progress?.model ?? null,
    files: progress?.files ?? 0,
    merged: merged === true,
    conflicts: conflict?.paths,
    chosen: batch.chosen === id || undefined,
    asking: batch.asking?.task === id || undefined,
  }));
}
