import { basename } from 'node:path';
import type { Job, ReportState, Task } from '../queue/types.ts';
import { runSummary } from '../runs/result.ts';
import { projectOf, type Run } from '../runs/run.ts';
import { needsAPerson } from '../runs/verdict.ts';
import { clip } from '../shared/text.ts';
import type { Item, Stage } from './types.ts';

const JOB_STAGES: Record<ReportState, Stage> = {
  received: 'received',
  started: 'started',
  progress: 'progress',
  need_input: 'waiting',
  done: 'completed',
  failed: 'failed',
};

const titleOf = (text: string): string => clip(/\S.*/.exec(text)?.[0] ?? '', 120);

export function runItem(run: Run): Item {
  const { state, verdict, usage } = runSummary(run, run);
  return {
    kind: run.batch ? 'batch' : 'run',
    id: run.id,
    title: titleOf(
      run.batch?.kind === 'batch' ? run.batch.tasks.map(({ id }) => id).join(', ') : run.task.message,
    ),
    project: basename(projectOf(run)),
    sender: run.sender,
    stage: state,
    verdict: verdict ?? undefined,
    doubtful: verdict === 'unverified' && needsAPerson(run),
    startedAt: run.createdAt,
    endedAt: run.endedAt,
    tokens: usage.totalTokens,
    repairRounds: run.evidence.repairRounds,
    parent: run.parent,
  };
}

const reportOf = ({ lastAt, percent, message, step, stale }: Job): Item['report'] => ({
  at: lastAt,
  percent,
  note: message ?? step,
  stale,
});

function taskStage({ state, status, reason }: Task, job: Job | undefined): Stage {
  if (state === 'done')
    return reason === 'cancelled' ? 'cancelled' : status === 'ok' ? 'completed' : 'failed';
  // Only a completion ends a task, whatever was reported.
  if (!job || job.terminal) return state;
  if (job.state === 'received') return state === 'pending' ? 'received' : state;
  // What a holder reported no longer holds once its lease has lapsed.
  return state === 'pending' ? state : JOB_STAGES[job.state];
}

/** The tasks, each with its reports, and the jobs that belong to no task. */
export function queueItems(tasks: Task[], jobs: Job[]): Item[] {
  const jobsByName = new Map(jobs.map((job) => [job.job, job]));
  const taskJobs = new Set(tasks.map(({ job }) => job));
  return [
    ...tasks.map((task): Item => {
      const job = jobsByName.get(task.job);
      return {
        kind: 'task',
        id: task.id,
        title: task.preview,
        sender: task.source,
        stage: taskStage(task, job),
        startedAt: task.publishedAt,
        endedAt: task.completedAt,
        report: job && reportOf(job),
      };
    }),
    ...jobs
      .filter(({ job }) => !taskJobs.has(job))
      .map((job): Item => ({
        kind: 'job',
        id: job.job,
        title: job.job,
        stage: JOB_STAGES[job.state],
        startedAt: job.receivedAt ?? job.startedAt ?? job.lastAt,
        endedAt: job.open ? undefined : job.lastAt,
        report: reportOf(job),
      })),
  ];
}
