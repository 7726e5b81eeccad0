// dsh-ai-bridge's way of delegating: a question and its answer, with no checks and no review.
import { z } from 'zod';
import { MAX_SHOWN_CHARS } from '../queue/limits.ts';
import { SECOND } from '../shared/duration.ts';
import { clip } from '../shared/text.ts';
import { duration, identifier, nonBlank, path } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { renderRun } from './render/run.ts';
import { MAX_MESSAGE_LENGTH } from './send-request.ts';

const VERSION_LIMIT_MS = 30 * SECOND;

const askRequest = z.strictObject({
  task: nonBlank(MAX_MESSAGE_LENGTH).describe('What to do'),
  sessionId: identifier
    .optional()
    .describe('Continue this session (default: the last one asked in this folder)'),
  newSession: z.boolean().optional().describe('Start a new session'),
  cwd: path.optional().describe('The folder to work in'),
  timeoutMs: duration('ms').optional().describe('Deadline in ms (900000)'),
  waitMs: duration('ms').optional().describe('After this many ms, return a taskId for dsh_wait'),
  includeEvents: z.boolean().optional().describe("Add the run's last events"),
});

export type AskRequest = z.output<typeof askRequest>;

export const ask = operation({
  name: 'dsh_ask',
  description: 'Ask DeepSeek Harness to do something and return its answer. Nothing is checked.',
  input: askRequest,
  effect: 'destroys',
  repeatable: true,
  tool: ['queue'],
  handle: async (request, context) => (await import('../runs/ask.ts')).ask(request, context),
  render(run) {
    if (run.needs_input) return renderRun(run);
    if (run.ended_at === null)
      return JSON.stringify({ status: 'running', taskId: run.run_id, hint: run.hint });
    return [
      clip(run.text, MAX_SHOWN_CHARS) || '(no answer)',
      '---',
      `sessionId: ${run.session_id}`,
      `tool calls: ${run.tool_calls}`,
      `duration: ${(run.duration_ms / SECOND).toFixed(1)}s, exit code: ${run.exit_code}`,
      ...(run.error ? [`error: ${run.error}`] : []),
      ...(run.recent_events ?? []).map(({ type, text }) => `${type}: ${text}`),
    ].join('\n');
  },
  exitCode: ({ exit_code }) => exit_code,
});

export const cliInfo = operation({
  name: 'dsh_cli_info',
  description: 'Show which dsh program is used, and whether it starts.',
  input: z.strictObject({}),
  effect: 'reads',
  tool: ['queue'],
  async handleLocally(_input, { caller: { env } }) {
    const [{ execa }, { findDsh }] = await Promise.all([import('execa'), import('../harness/find-dsh.ts')]);
    const { program, args } = findDsh(env);
    const { exitCode, all } = await execa(program, [...args, '--version'], {
      env,
      extendEnv: false,
      stdin: 'ignore',
      all: true,
      reject: false,
      timeout: VERSION_LIMIT_MS,
    });
    return {
      executable: [program, ...args].join(' '),
      exit_code: exitCode ?? null,
      output: clip(all.trim(), 2000),
    };
  },
  render: ({ executable, exit_code, output }) =>
    `executable: ${executable}\nexit code: ${exit_code}\n${output}`,
  exitCode: ({ exit_code }) => (exit_code === 0 ? 0 : 1),
});
