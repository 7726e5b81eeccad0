import { formatDuration } from '../shared/duration.ts';
import { joined, oneLine } from '../shared/text.ts';
import { MAX_SHOWN_CHARS } from './limits.ts';
import type { Claim, Job, NewReport, Report, Task, TaskDetail } from './types.ts';

/** A model is shown the start of a very long text, and told where the rest is. */
const bounded = (text: string, id: string): string =>
  text.length <= MAX_SHOWN_CHARS
    ? text
    : `${text.slice(0, MAX_SHOWN_CHARS).toWellFormed()}\n[cut at ${MAX_SHOWN_CHARS} of ${text.length} characters; ` +
      `\`dsh-foreman task show ${id} --json\` has it all]`;

const stateOf = (task: Task) => (task.state === 'done' ? `done (${task.reason ?? task.status})` : task.state);

export const renderTaskLine = (task: Task): string =>
  joined([stateOf(task), task.id, task.preview, task.worker && `[${task.worker}]`], '  ');

export const renderClaim = (claim: Claim): string =>
  [
    `task id: ${claim.id}`,
    `source: ${claim.source}`,
    `lease: ${claim.lease} (lapses after ${formatDuration(Number(claim.leaseUntil) - Number(claim.claimedAt))} without a status_report)`,
    '--- task ---',
    bounded(claim.task, claim.id),
  ].join('\n');

const detailsOf = ({ percent, step, message }: Pick<NewReport, 'percent' | 'step' | 'message'>) => [
  percent !== undefined && `${percent}%`,
  step && oneLine(step),
  message && oneLine(message),
];

export const renderJob = (job: Job): string =>
  joined(
    [job.state, job.job, ...detailsOf(job), job.stale && `(stale: silent for ${formatDuration(job.idleMs)})`],
    '  ',
  );

export const renderReport = (report: Report): string =>
  joined([new Date(report.at).toISOString(), report.state, report.job, ...detailsOf(report)], '  ');

export const renderTask = (task: TaskDetail & { progress?: Job }): string =>
  joined(
    [
      renderTaskLine(task),
      task.state !== 'done' && task.progress && `last report: ${renderJob(task.progress)}`,
      task.result && `--- result ---\n${bounded(task.result, task.id)}`,
    ],
    '\n',
  );

const PHASE_LABELS = {
  received: '已接收',
  started: '工作开始',
  progress: '进行中',
  need_input: '需要确认',
  done: '已完成',
  failed: '失败',
};

/** dsh-ai-bridge's line, which its users' sessions are told to expect. */
export const renderPush = (report: Report): string =>
  joined([`[豆包状态] ${PHASE_LABELS[report.state]}`, `job=${report.job}`, ...detailsOf(report)], ' · ');
