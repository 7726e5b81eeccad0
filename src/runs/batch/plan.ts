// Turns a request for many workers into the run that leads them.
import type { BatchRequest } from '../../operations/batch.ts';
import type { SendRequest } from '../../operations/send-request.ts';
import { ForemanError } from '../../shared/errors.ts';
import type { Batch, BatchTask } from './batch.ts';
import { overview } from './messages.ts';

const DEFAULT_PARALLEL = 8;

export type Plan = SendRequest & { batch?: Batch };

/** The folder, the deadline, the budget and the name belong to the whole, which also says where a task starts. */
function forTask(request: SendRequest): SendRequest {
  const whole = ['cwd', 'workspace_id', 'timeout', 'max_tokens', 'title', 'request_id', 'best_of', 'models'];
  return { ...request, ...Object.fromEntries(whole.map((name) => [name, undefined])), isolate: true };
}

/** Refuses a repeated id, an unknown one and a cycle. */
function inOrder(tasks: BatchTask[]): BatchTask[] {
  const byId = new Map<string, BatchTask>();
  for (const task of tasks) {
    if (byId.has(task.id))
      throw new ForemanError('invalid_input', `Two tasks have the id "${task.id}". Give each its own.`);
    byId.set(task.id, task);
  }
  const ordered = new Set<BatchTask>();
  const visit = (id: string, way: string[]): void => {
    const task = byId.get(id);
    if (!task) {
      throw new ForemanError(
        'invalid_input',
        `Task "${way.at(-1)}" comes after "${id}", which is unknown. Use one of: ${[...byId.keys()].join(', ')}.`,
      );
    }
    if (way.includes(id)) {
      const cycle = [...way.slice(way.indexOf(id)), id].join(' -> ');
      throw new ForemanError('invalid_input', `The tasks form a cycle: ${cycle}. Remove one "after".`);
    }
    if (ordered.has(task)) return;
    for (const earlier of task.after) visit(earlier, [...way, id]);
    ordered.add(task);
  };
  for (const { id } of tasks) visit(id, []);
  return [...ordered];
}

export function planBatch({ tasks: asked, parallel, checks, requirements, ...shared }: BatchRequest): Plan {
  if (shared.check === false && asked.some((task) => task.checks?.length)) {
    throw new ForemanError('invalid_input', 'Checks were both named and switched off. Drop one of the two.');
  }
  const tasks = inOrder(
    asked.map(({ id, after = [], ...own }) => ({ id, after, request: forTask({ ...shared, ...own }) })),
  );
  const title = shared.title ?? `Batch of ${tasks.length}`;
  return {
    ...shared,
    message: overview(tasks),
    checks,
    requirements,
    isolate: true,
    title: `${title}: merged`,
    batch: {
      kind: 'batch',
      title,
      tasks,
      parallel: parallel ?? DEFAULT_PARALLEL,
      applies: !shared.isolate,
      hasOwnChecks: Boolean(checks?.length),
    },
  };
}

/** Any other request is its own plan. */
export function planAttempts(request: SendRequest): Plan {
  const { models = [], best_of: count = models.length } = request;
  if (count <= 1 && models.length === 0) return request;
  if (request.session_id !== undefined || request.mode === 'steer') {
    throw new ForemanError('invalid_input', 'best_of opens new sessions. Leave out session_id and mode.');
  }
  if (models.length > count) {
    throw new ForemanError(
      'invalid_input',
      `${models.length} models need a best_of of at least that. Raise it.`,
    );
  }
  const tasks = Array.from({ length: count }, (_, index) => ({
    id: `attempt-${index + 1}`,
    after: [],
    request: forTask({ ...request, model: models[index % models.length] ?? request.model }),
  }));
  const title = request.title ?? `Best of ${count}`;
  return {
    ...request,
    isolate: false,
    title,
    batch: { kind: 'best_of', title, tasks, parallel: count, applies: !request.isolate, hasOwnChecks: true },
  };
}
