import { z } from 'zod';
import { jobName, leaseLength } from '../queue/fields.ts';
import { DEFAULT_LEASE_MS, DEFAULT_MAX_ATTEMPTS, MAX_TEXT_CHARS } from '../queue/limits.ts';
import { renderClaim, renderTask, renderTaskLine } from '../queue/render.ts';
import { TASK_STATES } from '../queue/types.ts';
import { formatDuration } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { oneLine } from '../shared/text.ts';
import { duration, identifier, nonBlank, queueName } from '../shared/fields.ts';
import { operation, type DaemonContext } from './operation.ts';

export const queueOf = ({ services, caller }: DaemonContext) => services.queues.of(caller);

export const lease = identifier.optional().describe('The lease that task_claim returned');
const id = jobName.describe("The task's id");
const label = identifier.transform(oneLine);
const timeout = duration('ms').optional().describe('Longest wait, such as 90s or 10m');

/** A run's text and result quote the user's code, which is no business of an HTTP token's. */
const seesRuns = ({ caller }: DaemonContext) => caller.face !== 'http';

/** A wait that runs out is an answer for a model, which waits again, and a failure for a script. */
async function waitForTask(id: string, waitMs: number | undefined, context: DaemonContext) {
  const queue = await queueOf(context);
  if (!seesRuns(context) && (await queue.get(id)).repository !== undefined) {
    throw new ForemanError('refused', `Task ${id} is a run, which a token cannot read. Ask whoever sent it.`);
  }
  const task = await queue.wait(id, { ...context, waitMs });
  const failed = task.state === 'done' ? task.status === 'error' : context.caller.face === 'cli';
  return { ...task, progress: await queue.status.job(task.job), exit_code: Number(failed) };
}

export const taskPublish = operation({
  name: 'task_publish',
  description: 'Add a task to the queue, for any client to claim.',
  input: z.strictObject({
    task: nonBlank(MAX_TEXT_CHARS).describe('What is to be done'),
    source: label.optional().describe('Who is asking'),
    queue: queueName.optional().describe('The queue that should take it (default: "default")'),
    key: identifier.optional().describe('Publishing again with the same key returns the first task'),
    job: jobName.optional().describe('Another name for its status reports').meta({ unlisted: true }),
    max_attempts: z
      .int()
      .min(1)
      .max(100)
      .optional()
      .describe(`Lapsed claims after which it is given up (${DEFAULT_MAX_ATTEMPTS})`)
      .meta({ unlisted: true }),
    wait: z.boolean().optional().describe('Wait for the result').meta({ unlisted: true }),
    timeout: timeout.meta({ unlisted: true }),
  }),
  effect: 'changes',
  repeatable: true,
  tool: ['queue'],
  commands: [
    { name: 'task publish', arguments: ['[task...]'], stdin: 'task' },
    { name: 'task add', summary: 'The same as publish.', arguments: ['[task...]'], stdin: 'task' },
  ],
  async handle({ wait, timeout, max_attempts, source, key, ...task }, context) {
    const queue = await queueOf(context);
    const published = await queue.publish({
      ...task,
      source: source ?? context.caller.face,
      key: key ?? context.callId,
      maxAttempts: max_attempts,
    });
    const queueFile = queue.engine.location;
    if (!wait) return { ...published, queueFile };
    context.report(`published ${published.id}`);
    return { ...(await waitForTask(published.id, timeout, context)), queueFile };
  },
  render: (task) => ('task' in task ? renderTask(task) : `published ${task.id}`),
  exitCode: (task) => ('task' in task ? task.exit_code : 0),
});

export const taskClaim = operation({
  name: 'task_claim',
  description:
    'Take the oldest pending task. Call status_report as you work, which renews your lease, and task_complete at the end.',
  input: z.strictObject({
    worker: label.default('anonymous').describe('Your name'),
    queue: queueName.optional().describe('The queue to take from (default: "default")'),
    lease: leaseLength
      .optional()
      .describe(`How long you may stay silent (${formatDuration(DEFAULT_LEASE_MS)})`),
    wait: duration('s').optional().describe('Block this long until there is work, such as 45s'),
  }),
  effect: 'changes',
  tool: ['queue'],
  commands: [{ name: 'task claim', summary: 'Take the oldest pending task, under a lease.' }],
  async handle({ worker, queue, lease, wait = 0 }, context) {
    const { holder } = context.services.queues.actor(context.caller);
    const request = { holder, worker, queue, leaseMs: lease, waitMs: wait, signal: context.signal };
    return (await (await queueOf(context)).claim(request)) ?? null;
  },
  render: (claim) => (claim ? renderClaim(claim) : 'no pending task'),
});

export const taskComplete = operation({
  name: 'task_complete',
  description: 'Finish a task that you claimed, with its result.',
  input: z.strictObject({
    id,
    status: z.enum(['ok', 'error']).default('ok').describe('Whether it worked'),
    result: z.string().max(MAX_TEXT_CHARS).default('').describe('The outcome, for the publisher'),
    lease,
  }),
  effect: 'changes',
  repeatable: true,
  tool: ['queue'],
  commands: [{ name: 'task complete', arguments: ['<id>', '[result...]'], stdin: 'result' }],
  async handle({ id, lease, ...outcome }, context) {
    return (await queueOf(context)).complete(
      id,
      context.services.queues.actor(context.caller, lease),
      outcome,
    );
  },
  render: ({ id, status, repeated }) =>
    repeated
      ? `${id} was already completed (${status}); its first result stands`
      : `completed ${id} (${status})`,
});

export const taskList = operation({
  name: 'task_list',
  description: 'List the latest tasks, oldest first.',
  input: z.strictObject({
    state: z
      .enum(['all', ...TASK_STATES])
      .default('all')
      .describe('Only tasks in this state'),
    queue: queueName.optional().describe("Only this queue's"),
    limit: z.int().min(1).max(1000).default(50).describe('How many'),
  }),
  effect: 'reads',
  tool: ['queue'],
  commands: [{ name: 'task list', arguments: ['[state]'] }],
  async handle({ state, queue, limit }, context) {
    const filter = {
      state: state === 'all' ? undefined : state,
      queue,
      limit: limit + 1,
      runs: seesRuns(context),
    };
    const tasks = await (await queueOf(context)).list(filter);
    return { tasks: tasks.slice(-limit), more: tasks.length > limit };
  },
  render: ({ tasks, more }) =>
    [...(more ? ['(there are earlier tasks: raise the limit)'] : []), ...tasks.map(renderTaskLine)].join(
      '\n',
    ) || 'no tasks',
});

export const taskWait = operation({
  name: 'task_wait',
  description: 'Wait until a task is done and return its result. With timeout 0, return how it stands now.',
  input: z.strictObject({ id, timeout }),
  effect: 'reads',
  tool: ['queue'],
  commands: [
    { name: 'task wait', summary: 'Wait until a task is done, and print its result.', arguments: ['<id>'] },
  ],
  handle: ({ id, timeout }, context) => waitForTask(id, timeout, context),
  render: (task) => renderTask(task),
  exitCode: ({ exit_code }) => exit_code,
});

export const taskShow = operation({
  name: 'task_show',
  description: 'Show a task as it stands, with its result if it has one.',
  input: z.strictObject({ id }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'task show', arguments: ['<id>'] }],
  handle: async ({ id }, context) => ({ ...(await waitForTask(id, 0, context)), exit_code: 0 }),
  render: (task) => renderTask(task),
});

export const taskCancel = operation({
  name: 'task_cancel',
  description: 'End a task, whoever holds it. Its holder can no longer complete it.',
  input: z.strictObject({ id }),
  effect: 'destroys',
  repeatable: true,
  tool: [],
  commands: [{ name: 'task cancel', arguments: ['<id>'] }],
  handle: async ({ id }, context) => (await queueOf(context)).cancel(id),
  render: renderTaskLine,
});
