import { z } from 'zod';
import { runOutput } from './delegate.ts';
import { nonBlank, path } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { sendFlags, sendRequest } from './send-request.ts';

const MAX_TASKS = 100;

// YAML reads `id: 1` as a number.
const taskId = z.preprocess(
  (value) => (typeof value === 'number' ? String(value) : value),
  nonBlank(80)
    .trim()
    .regex(/^\P{Cc}*$/u, 'must be one line'),
);

const { message, checks, requirements, scope, model, reasoning_effort } = sendRequest.shape;
const terse = { brief: undefined };
const unlisted = { unlisted: true };

const task = z.strictObject({
  id: taskId,
  message: message.meta(terse),
  checks: checks.meta(terse),
  requirements: requirements.meta(terse),
  after: z
    .array(taskId)
    .max(MAX_TASKS)
    .optional()
    .meta({ description: 'Tasks whose results it starts from', brief: 'Ids it builds on' }),
  scope: scope.meta(unlisted),
  model: model.meta(unlisted),
  reasoning_effort: reasoning_effort.meta(unlisted),
});

/** What a batch takes from a plain run. It applies to every task; the deadline and the budget are the whole's. */
const shared = sendRequest
  .omit({ message: true, session_id: true, mode: true, best_of: true, models: true })
  .extend({
    isolate: z.boolean().optional().describe('Leave the result in its copy, to apply later'),
    parallel: z.int().min(1).max(64).optional().describe('How many tasks run at once (default: 8)'),
    wait: z.boolean().default(true).describe('Wait for the result'),
  });

const allUnlisted = <Shape extends Record<string, z.ZodType>>(shape: Shape) =>
  Object.fromEntries(Object.entries(shape).map(([name, field]) => [name, field.meta(unlisted)])) as Shape;

const batchRequest = z.strictObject({
  tasks: z.array(task).min(1, 'is empty').max(MAX_TASKS, `takes at most ${MAX_TASKS}`).describe('The tasks'),
  ...allUnlisted(shared.shape),
  checks: checks.meta({
    description: "Commands that the merged whole must pass (default: its tasks')",
    brief: 'For the merged whole',
  }),
  cwd: shared.shape.cwd.meta(terse),
});

export type BatchRequest = Omit<z.output<typeof batchRequest>, 'wait'>;

const batchOutput = { ...runOutput, blankOutput: { ...runOutput.blankOutput, runs: [] } };

export const batch = operation({
  name: 'dsh_batch',
  description:
    "Run tasks side by side in private copies, merge, check and apply. Pays when parts take minutes each and touch different files. Takes dsh_send's options.",
  input: batchRequest,
  effect: 'destroys',
  tool: ['default'],
  repeatable: true,
  startsRun: true,
  handle: ({ wait, ...request }, context) => context.services.delegation.batch(request, wait, context),
  ...batchOutput,
});

export const batchFile = operation({
  name: 'batch_file',
  description:
    'Run the tasks of a JSON or YAML file side by side, merge them and apply the result. Options apply to every task.',
  input: shared.extend({
    file: path.describe('{ tasks: [{ id, message, checks, requirements, after }], checks }'),
  }),
  effect: 'destroys',
  commands: [{ name: 'batch', arguments: ['<file>'], flags: sendFlags }],
  async handleLocally({ file, ...flags }, { call, caller }) {
    const { readBatchFile } = await import('../runs/batch/file.ts');
    return call(batch, readBatchFile(file, batchRequest, flags, caller));
  },
  ...batchOutput,
});
