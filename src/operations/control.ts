import { z } from 'zod';
import { ForemanError } from '../shared/errors.ts';
import { runOutput, taskId } from './delegate.ts';
import { identifier, nonBlank } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { renderRun } from './render/run.ts';
import { table } from './render/table.ts';
import { MAX_MESSAGE_LENGTH } from './send-request.ts';

const runId = identifier.optional().describe("The run (default: the caller's latest)");

const givenAnswer = z.strictObject({
  id: identifier.optional(),
  choose: z
    .array(z.union([z.string(), z.number()]))
    .max(100)
    .optional(),
  text: z.string().max(100_000).optional(),
  skip: z.boolean().optional(),
});

/** JSON for anything, or for a lone question just what a person would type. */
function parseAnswers(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return [{ text }];
  try {
    return [JSON.parse(text)].flat();
  } catch {
    throw new ForemanError(
      'invalid_input',
      'The answers are not valid JSON. Write them like [{"id":"db","choose":[2]}].',
    );
  }
}

export const answer = operation({
  name: 'dsh_answer',
  description: "Answer the worker's questions, then wait on. choose takes option numbers or labels.",
  input: z.strictObject({
    run_id: runId,
    answers: z
      .array(givenAnswer)
      .min(1, 'is empty')
      .max(100)
      .describe('A JSON list of {id, choose, text, skip}; for a lone question, a number, a label or text'),
    reason: nonBlank(2000)
      .optional()
      .meta({ description: 'Why you decided for the user', brief: 'If you decided for the user' }),
    wait: z
      .boolean()
      .optional()
      .meta({ description: 'Then wait for the result (default over MCP)', unlisted: true }),
  }),
  effect: 'changes',
  tool: ['default'],
  commands: [
    {
      name: 'answer',
      arguments: ['<run_id>', '[answers]'],
      parse: { answers: parseAnswers },
      stdin: 'answers',
    },
  ],
  handle: (input, context) => context.services.delegation.answer(input, context),
  ...runOutput,
});

export const decide = operation({
  name: 'decide_approval',
  description:
    "Pass on a person's decision about a request to leave the sandbox. Only a face that has just asked one calls it.",
  input: z.strictObject({ run_id: identifier, id: identifier, allow: z.boolean() }),
  effect: 'destroys',
  handle: (input, context) => context.services.delegation.decide(input, context),
});

export const cancel = operation({
  name: 'dsh_cancel',
  description: 'Stop a run (default: your latest) and all else in its session. Returns what was done so far.',
  input: z.strictObject({
    run_id: runId,
    session_id: identifier.optional().describe('Stop this session'),
    taskId,
  }),
  effect: 'destroys',
  tool: ['default', 'queue'],
  commands: [
    {
      name: 'cancel',
      summary: 'Stop a run and all else in its session, and print what was done so far.',
      arguments: ['[run_id]'],
      flags: { session_id: '--session <id>', taskId: false },
    },
  ],
  handle: ({ taskId, ...input }, context) =>
    context.services.delegation.cancel({ run_id: taskId, ...input }, context),
  render: ({ run, session_id, still_busy, queued_runs }) =>
    [
      run ? renderRun(run) : `Session ${session_id} was stopped.`,
      queued_runs.length > 0 && `Also cancelled ${queued_runs.length} queued.`,
      still_busy && 'The session is still busy. Cancel again.',
    ]
      .filter(Boolean)
      .join('\n'),
});

export const updateQueued = operation({
  name: 'dsh_update_queued',
  description: 'Edit or remove a queued message, or steer it into the running task.',
  input: z.strictObject({
    run_id: identifier.describe('The queued run'),
    action: z.enum(['edit', 'remove', 'steer']).describe('What to do with it'),
    message: nonBlank(MAX_MESSAGE_LENGTH).optional().describe('The new text, for edit'),
  }),
  effect: 'changes',
  tool: [],
  commands: [{ name: 'queued', arguments: ['<run_id>', '<action>', '[message...]'], stdin: 'message' }],
  handle: (input, context) => context.services.delegation.updateQueued(input, context),
  render: renderRun,
});

export const resume = operation({
  name: 'dsh_resume',
  description: 'Continue a run that was interrupted or that failed, and wait for it.',
  input: z.strictObject({ run_id: runId, wait: z.boolean().default(true).describe('Wait for the result') }),
  effect: 'destroys',
  repeatable: true,
  tool: [],
  commands: [{ name: 'resume', arguments: ['[run_id]'] }],
  handle: (input, context) => context.services.delegation.resume(input, context),
  ...runOutput,
});

export const listRuns = operation({
  name: 'dsh_list_runs',
  description: 'List runs, newest first.',
  input: z.strictObject({
    session_id: identifier.optional().describe("Only this session's"),
    limit: z.int().min(1).max(10_000).default(10).describe('How many'),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'runs', flags: { session_id: '--session <id>' } }],
  handle: (input, context) => context.services.delegation.list(input),
  renderForTerminal: (runs) =>
    table(
      ['run', 'state', 'verdict', 'sent', 'task'],
      runs.map((run) => [
        run.run_id,
        run.state,
        run.verdict,
        run.started_at?.slice(0, 16),
        run.message_preview,
      ]),
    ),
});
