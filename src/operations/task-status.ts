import { z } from 'zod';
import { jobName, reportState } from '../queue/fields.ts';
import { MAX_TEXT_CHARS } from '../queue/limits.ts';
import { renderJob, renderReport } from '../queue/render.ts';
import { REPORT_WORDS } from '../queue/status-rules.ts';
import { ForemanError } from '../shared/errors.ts';
import { identifier } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { lease, queueOf } from './tasks.ts';

const text = z.string().max(MAX_TEXT_CHARS);

const oneJob = jobName.optional().describe('Only this job');

const NOT_STORED = {
  disabled: 'that state is switched off',
  throttled: 'it came too soon after the last one',
  late: 'the job has ended',
};

export const statusReport = operation({
  name: 'status_report',
  description: 'Say how a task is going. This renews your lease on it.',
  input: z.strictObject({
    state: reportState.describe(REPORT_WORDS),
    job: jobName.describe("The task's id, or the job name that you were given"),
    message: text.optional().describe('A line for the person who waits'),
    step: z
      .union([text, z.number().transform(String)])
      .optional()
      .describe('The step in hand'),
    percent: z.number().min(0).max(100).optional().describe('How much is done, if you know'),
    lease,
  }),
  effect: 'changes',
  tool: ['queue'],
  commands: [{ name: 'task status', arguments: ['<state>'], flags: { message: '-m, --message <text>' } }],
  async handle({ lease, ...report }, context) {
    const { services, caller } = context;
    const { status } = await queueOf(context);
    const outcome = await status.report(
      { ...report, source: caller.face },
      services.queues.actor(caller, lease),
    );
    return { job: report.job, state: report.state, outcome };
  },
  render: ({ job, state, outcome }) =>
    outcome === 'stored' ? `reported ${state} for ${job}` : `not stored, as ${NOT_STORED[outcome]}; carry on`,
});

export const statusReports = operation({
  name: 'status_reports',
  description: 'List the latest status reports, oldest first.',
  input: z.strictObject({ job: oneJob }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'task reports', arguments: ['[job]'] }],
  handle: async ({ job }, context) => ({ reports: await (await queueOf(context)).status.reports(job) }),
  render: ({ reports }) => reports.map(renderReport).join('\n') || 'no reports',
});

export const statusJobs = operation({
  name: 'status_jobs',
  description: 'Show where one job stands, or list the jobs that are still open.',
  input: z.strictObject({ job: oneJob }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'task jobs', arguments: ['[job]'] }],
  async handle({ job: name }, context) {
    const { status } = await queueOf(context);
    if (name === undefined) return { jobs: (await status.jobs()).filter((job) => job.open) };
    const job = await status.job(name);
    if (job) return { jobs: [job] };
    throw new ForemanError(
      'not_found',
      `Nothing has been reported for job ${name}. See \`dsh-foreman task reports\`.`,
    );
  },
  render: ({ jobs }) => jobs.map(renderJob).join('\n') || 'no open jobs',
});

export const statusPush = operation({
  name: 'status_push',
  description:
    'Send each change of phase into a Harness session, exactly once, until stopped. Each costs a model call.',
  input: z.strictObject({
    session_id: identifier.optional().describe('The session (default: the one in the settings)'),
    create_session: z.boolean().optional().describe('Open a new session in this folder, and push to that'),
    job: oneJob,
    once: z.boolean().optional().describe('Push what is waiting, then exit'),
    dry_run: z.boolean().optional().describe('Only print what is waiting'),
  }),
  effect: 'changes',
  repeatable: true,
  commands: [
    {
      name: 'task push',
      flags: { session_id: '--session <id>' },
      ignores: ['--interval <ms>', '--dsh <path>'],
    },
  ],
  handle: async (request, context) =>
    (await import('../queue/push.ts')).pushReports(await queueOf(context), request, context),
  render: ({ session_id, pushed }) =>
    [...(session_id ? [`session: ${session_id}`] : []), pushed.join('\n') || 'nothing to push'].join('\n'),
});

export const statusSettings = operation({
  name: 'status_settings',
  description: 'Show the settings for status reports, and the file that changes them.',
  input: z.strictObject({}),
  effect: 'reads',
  commands: [{ name: 'task config' }],
  handle: (_input, { services }) => services.queues.settings(),
});
