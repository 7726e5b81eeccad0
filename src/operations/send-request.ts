import { z } from 'zod';
import { duration, queueName, identifier, nonBlank, path } from '../shared/fields.ts';

export const MAX_MESSAGE_LENGTH = 4_000_000;

const unlisted = { unlisted: true };

/** What a task takes. A field's description is CLI help; `brief` is what MCP's catalog can afford. */
export const sendRequest = z.strictObject({
  message: nonBlank(MAX_MESSAGE_LENGTH).meta({
    description: 'The task. Start it with "/goal" to set a Harness goal',
    brief: 'Self-contained task',
  }),
  checks: z.array(nonBlank(8000)).max(20, 'takes at most 20 commands').optional().meta({
    description: 'A shell command that must pass',
    brief: "Shell commands that must pass (default: the project's tests)",
  }),
  requirements: z.array(nonBlank(4000)).max(100, 'takes at most 100').optional().meta({
    description: 'Something that the reviewer must find done',
    brief: 'Each is judged by an independent reviewer',
  }),
  cwd: path
    .optional()
    .meta({ description: "The folder to work in (default: the caller's)", brief: 'Default: your project' }),
  session_id: identifier
    .optional()
    .meta({ description: 'Continue this session', brief: 'Continue a session' }),
  workspace_id: identifier.optional().meta({ description: 'Work in this Harness workspace', ...unlisted }),
  mode: z.enum(['followup', 'steer']).optional().meta({
    description: "In a busy session, wait for its run or join it (default: Harness's setting)",
    brief: 'steer joins the running task (your latest if no session_id)',
  }),
  model: identifier.optional().describe('A model, by a loose name such as "pro"'),
  reasoning_effort: identifier.optional().describe('A reasoning effort that the model offers'),
  scope: z.array(nonBlank(1000)).max(100, 'takes at most 100 globs').optional().meta({
    description: 'A glob of files that the run may change; others are flagged',
    brief: 'Globs it may change',
  }),
  repair: z
    .int()
    .min(0)
    .max(10)
    .optional()
    .meta({ description: 'Repair rounds (default: 2)', brief: 'Rounds, default 2' }),
  repair_model: identifier
    .optional()
    .meta({ description: 'The model for the last repair round', ...unlisted }),
  review: z
    .boolean()
    .optional()
    .describe('Review the work independently (default: when files changed or requirements are named)'),
  check: z
    .boolean()
    .optional()
    .meta({ description: "Run the project's own checks when none is named (default: yes)", ...unlisted }),
  baseline: z
    .boolean()
    .optional()
    .meta({ description: 'Run the named checks before the work too (default: yes)', ...unlisted }),
  read_only: z.boolean().optional().describe('Have Harness refuse every write'),
  isolate: z.boolean().optional().meta({
    description: 'Work in a private copy of the project, to apply or discard later',
    brief: 'Work in a copy; then dsh_apply',
  }),
  queue: queueName
    .optional()
    .meta({ description: "Have one of this queue's workers do it, in a copy", ...unlisted }),
  best_of: z.int().min(1).max(16).optional().meta({
    description: 'Try this many times at once, and apply the first verified attempt',
    brief: 'Attempts at once',
  }),
  models: z
    .array(identifier)
    .max(16)
    .optional()
    .meta({ description: 'A model for the attempts of best_of, which take them in turn', ...unlisted }),
  team: z
    .boolean()
    .optional()
    .meta({ description: 'Ask for an agent team, where Harness has them', ...unlisted }),
  title: nonBlank(200)
    .optional()
    .meta({ description: "The new session's title", ...unlisted }),
  timeout: duration('s')
    .optional()
    .meta({ description: "The run's deadline (default, or 0: none)", brief: 'Deadline, e.g. 30m' }),
  max_tokens: z
    .int()
    .positive()
    .optional()
    .describe('Token budget, over all subagents, repairs and the review'),
  no_progress: duration('s')
    .optional()
    .meta({ description: 'How long the model may stay silent (default: 15m; 0: for ever)', ...unlisted }),
  check_timeout: duration('s')
    .optional()
    .meta({ description: 'Time limit of each check (default: 30m)', ...unlisted }),
  job_wait: duration('s')
    .optional()
    .meta({ description: 'How long a background job may hold the run (default: 5m)', ...unlisted }),
  request_id: identifier
    .optional()
    .meta({ description: 'A repeated send with this id returns the first run', ...unlisted }),
});

export type SendRequest = z.output<typeof sendRequest>;

/** The command line's spellings of these fields. */
export const sendFlags = {
  cwd: '-C, --cwd <folder>',
  checks: '--check <command>',
  check: '--no-check',
  models: '--attempt-model <model>',
  requirements: '--require <text>',
  session_id: '--session <id>',
  workspace_id: '--workspace <id>',
  review: '--no-review',
  baseline: '--no-baseline',
} as const;
