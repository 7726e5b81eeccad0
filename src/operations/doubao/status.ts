// The queue's status reports, under the words and exit codes that dsh-ai-bridge's scripts rely on.
import { z } from 'zod';
import { EXIT } from '../../doubao/render.ts';
import { jobName } from '../../queue/fields.ts';
import { renderJob, renderReport } from '../../queue/render.ts';
import { parseReportState, REPORT_WORDS } from '../../queue/status-rules.ts';
import { codeOf, ForemanError, messageOf } from '../../shared/errors.ts';
import { identifier } from '../../shared/fields.ts';
import type { LocalContext } from '../operation.ts';
import { statusJobs, statusReport, statusReports, statusSettings } from '../task-status.ts';
import { doubaoOperation } from './fields.ts';

const input = z.strictObject({
  action: identifier.describe(`list, last, open, config, enabled, or a report: ${REPORT_WORDS}`),
  subject: identifier.optional().describe('The job for `last`, the state for `enabled`'),
  job: jobName.optional(),
  message: z.string().optional(),
  step: z.string().optional(),
  percent: z.number().optional(),
});

interface Answer {
  code: number;
  text: string;
}

async function answer(
  { action, subject, job = subject, ...report }: z.output<typeof input>,
  { call }: LocalContext,
): Promise<Answer> {
  if (action === 'config') {
    const settings = await call(statusSettings, {});
    return { ...settings, code: EXIT.ok, text: JSON.stringify(settings, null, 2) };
  }
  if (action === 'enabled') {
    const state = parseReportState(subject ?? '');
    if (!state) throw new ForemanError('invalid_input', `Name the state to ask about: ${REPORT_WORDS}.`);
    const on = (await call(statusSettings, {})).enabled.includes(state);
    return { code: on ? EXIT.ok : EXIT.disabled, text: on ? 'enabled' : 'disabled' };
  }
  if (action === 'list') {
    const found = await call(statusReports, { job });
    return { ...found, code: EXIT.ok, text: found.reports.map(renderReport).join('\n') };
  }
  if (action === 'open') {
    const found = await call(statusJobs, {});
    return {
      ...found,
      code: found.jobs.length > 0 ? EXIT.jobOpen : EXIT.ok,
      text: found.jobs.map(renderJob).join('\n'),
    };
  }
  if (job === undefined)
    throw new ForemanError('invalid_input', `\`doubao status ${action}\` needs a job: add --job ID.`);
  if (action !== 'last')
    return { ...(await call(statusReport, { state: action, job, ...report })), code: EXIT.ok, text: '' };
  try {
    const found = await call(statusJobs, { job });
    return { ...found, code: EXIT.ok, text: found.jobs.map(renderJob).join('\n') };
  } catch (error) {
    if (codeOf(error) !== 'not_found') throw error;
    return { code: EXIT.unknownJob, text: messageOf(error) };
  }
}

export const doubaoStatus = doubaoOperation({
  name: 'doubao_status',
  description: 'Report on a job, or ask how jobs stand.',
  input,
  effect: 'changes',
  commands: [
    {
      name: 'doubao status',
      arguments: ['<action>', '[subject]'],
      flags: { message: '-m, --message <text>' },
    },
  ],
  handleLocally: answer,
  render: ({ text }) => text,
  exitCode: ({ code }) => code,
});
