// A run as callers see it. These keys are the outside contract: see docs/results.md.
import type { FileChange, Flag } from '../evidence/types.ts';
import { clip } from '../shared/text.ts';
import { describeTasks, tokensOfTasks } from './batch/batch.ts';
import { showQuestion } from './questions.ts';
import { projectOf, sumTokens, type Run } from './run.ts';
import { needsAPerson, requirementsOf, verdictOf, type Verdict } from './verdict.ts';

const iso = (time: number | undefined) => (time === undefined ? null : new Date(time).toISOString());

export function changeLists(changes: FileChange[]) {
  const {
    created = [],
    modified = [],
    deleted = [],
    renamed = [],
  } = Object.groupBy(changes, ({ kind }) => kind);
  const details = ({ path, before, after, added, removed }: FileChange) => ({
    path,
    added,
    removed,
    symlink: after?.type === 'symlink' || undefined,
    mode:
      before && after && before.mode !== after.mode
        ? `${before.mode.toString(8)} -> ${after.mode.toString(8)}`
        : undefined,
    not_kept: before?.kept === false || after?.kept === false || undefined,
  });
  const edited = (change: FileChange) => ({
    ...details(change),
    lines_before: change.before?.lines ?? null,
    lines_after: change.after?.lines ?? null,
  });
  return {
    created: created.map((change) => ({ ...details(change), lines: change.after?.lines ?? null })),
    modified: modified.map(edited),
    deleted: deleted.map(({ path }) => path),
    renamed: renamed.map((change) => ({ ...edited(change), from: change.from })),
    lines_added: changes.reduce((sum, { added }) => sum + (added ?? 0), 0),
    lines_removed: changes.reduce((sum, { removed }) => sum + (removed ?? 0), 0),
  };
}

export type ChangeLists = ReturnType<typeof changeLists>;

function evidenceOf(run: Run) {
  const { changes, personChanges, checks, flags, review, repairRounds, repairStalled } = run.evidence;
  const unjudged = run.task.requirements.map((text) => ({
    text,
    status: 'unclear' as const,
    citation: null,
    reason: 'not reviewed',
  }));
  return {
    source: 'dsh-foreman',
    changes: changeLists(changes),
    person_changes: personChanges.length > 0 ? changeLists(personChanges) : undefined,
    same_folder_runs: run.overlapping?.length ? run.overlapping : undefined,
    checks,
    all_checks_passed: checks.length > 0 && checks.every(({ passed }) => passed),
    repair_rounds: repairRounds,
    repair_stalled: repairStalled || undefined,
    flags: flags satisfies Flag[],
    review: review?.outcome ?? (run.task.review === false ? ('off' as const) : ('not_run' as const)),
    review_error: review?.outcome === 'could_not_run' ? review.cause : undefined,
    requirements: review?.outcome === 'done' ? requirementsOf(run) : unjudged,
  };
}

function askOf({ ask, heldAnswers = [], id }: Run) {
  if (ask?.kind === 'approval') {
    return {
      needs_input: 'harness-ui' as const,
      approval: { id: ask.id, run_id: id, tool: ask.tool, reason: ask.reason, input: ask.input },
    };
  }
  if (!ask) return {};
  const questions = ask.questions.map((question) => showQuestion(question, heldAnswers));
  return {
    needs_input: 'answer' as const,
    question: { question_id: ask.id, count: questions.length, questions },
  };
}

function outcomeOf(run: Run, verdict: Verdict | undefined): { exit_code: number; reason: string } {
  if (!run.ending)
    return run.ask ? { exit_code: 3, reason: 'needs_person' } : { exit_code: 0, reason: 'running' };
  if (run.state !== 'completed') return { exit_code: 1, reason: run.ending.reason };
  if (verdict === 'rejected') return { exit_code: 1, reason: 'failed' };
  return verdict === 'unverified' && needsAPerson(run)
    ? { exit_code: 3, reason: 'needs_person' }
    : { exit_code: 0, reason: 'completed' };
}

/** The short form, for lists. `leader` is the run whose life `run` shares: itself, unless it was steered into another. */
export function runSummary(run: Run, leader: Run) {
  const { input, cached, output } = sumTokens([
    ...Object.values(leader.transcript.tokensByModel),
    ...tokensOfTasks(leader.batch),
  ]);
  return {
    run_id: run.id,
    // A follow-up belongs with the attempt that was chosen.
    session_id:
      run.batch?.tasks.find(({ id }) => id === run.batch?.chosen)?.progress?.sessionId ?? run.sessionId,
    state: leader.state,
    verdict: leader.ending ? verdictOf(leader).verdict : null,
    cwd: projectOf(run),
    backend: run.backend,
    sender: run.sender,
    model: run.model,
    message_preview: clip(run.task.message, 200),
    started_at: iso(run.createdAt),
    ended_at: iso(leader.endedAt),
    duration_ms: (leader.endedAt ?? Date.now()) - run.createdAt,
    usage: {
      inputTokens: input,
      cacheReadTokens: cached,
      outputTokens: output,
      totalTokens: input + cached + output,
    },
    error: leader.ending?.error ?? null,
    joined_run: run.joined,
    batch_run: run.parent,
    remote: run.remote && {
      queue: run.remote.queue,
      repository: run.remote.repository,
      task_id: run.remote.taskId,
      worker: run.remote.worker,
    },
  };
}

export type RunSummary = ReturnType<typeof runSummary>;

export function runResult(run: Run, leader: Run) {
  const judgement = leader.ending && verdictOf(leader);
  const { exit_code, reason } = outcomeOf(leader, judgement?.verdict);
  const { finalText, turnEnd, interjections } = leader.transcript;
  return {
    ok: exit_code === 0,
    exit_code,
    upstream_exit_code: leader.ending && turnEnd ? Number(turnEnd.kind !== 'completed') : null,
    reason,
    ...runSummary(run, leader),
    verdict_reasons: judgement?.reasons ?? [],
    text: finalText.trim(),
    final_text: finalText.trim(),
    diagnostics: turnEnd?.error ? `${turnEnd.error.code}: ${turnEnd.error.message}` : null,
    dsh_version: run.dshVersion,
    turn_end: turnEnd?.kind ?? null,
    evidence: evidenceOf(leader),
    mode: run.mode,
    mode_source: run.modeSource,
    model_source: run.modelSource,
    read_only: leader.task.readOnly || undefined,
    workspace: run.workspace,
    folder_note: run.folderNote,
    goal: leader.goal,
    runs: leader.batch && describeTasks(leader.batch),
    jobs_left_running: leader.jobsLeft?.length ? leader.jobsLeft : undefined,
    human_interjections:
      interjections.length > 0
        ? interjections.map(({ time, text }) => ({ time: iso(time), text }))
        : undefined,
    decided_for_user: leader.decidedForUser,
    ...askOf(leader),
  };
}

export type RunResult = ReturnType<typeof runResult> & {
  /** The wait ended before the run did. */
  timed_out?: boolean;
  /** Present if it worked in a copy, which is null once it is gone. */
  isolation?: { copy: string | null; applied: boolean; apply_error?: string };
  /** Present while its changes, or some of them, stand reverted. */
  reverted?: 'all' | 'some';
  wait_command?: string;
  hint?: string;
  other_active_runs?: string[];
  waiting_on?: { kind: string; count: number; labels: string[] }[];
  recent_events?: { time: string; type: string; text: string }[];
  /** Show this page of the whole report, in place of the short one. */
  page?: number;
};
