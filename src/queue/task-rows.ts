// Reading and writing tasks inside a transaction. Every change of state goes through `saveTask`.
import { ForemanError } from '../shared/errors.ts';
import { plural } from '../shared/text.ts';
import { records, type Transaction } from './engine.ts';
import { closeJob } from './job-rows.ts';
import { finished, hasLapsed, laneOf, publicView, unclaimed, type StoredTask } from './leases.ts';
import type { Outcome, Task, TaskDetail } from './types.ts';

type TextKind = 'task' | 'result' | 'order' | 'delivery';

const ticketOf = (task: Task) => ({ id: task.id, lane: laneOf(task) });

export const readText = async (tx: Transaction, id: string, kind: TextKind): Promise<string | undefined> =>
  (await records<string>(tx, 'SELECT record FROM texts WHERE task = $1 AND kind = $2', id, kind))[0];

async function writeTexts(tx: Transaction, id: string, texts: Partial<Record<TextKind, string>>) {
  for (const [kind, text] of Object.entries(texts)) {
    if (text !== undefined)
      await tx.query('INSERT INTO texts VALUES ($1, $2, $3)', id, kind, JSON.stringify(text));
  }
}

const announce = (tx: Transaction, task: StoredTask) =>
  tx.announce({
    kind: 'task',
    ...ticketOf(task),
    state: task.state,
    leaseMs: task.state === 'claimed' ? task.hold?.leaseMs : undefined,
  });

export async function insertTask(
  tx: Transaction,
  task: StoredTask,
  key: string | undefined,
  texts: { task: string; order?: string },
): Promise<void> {
  await tx.query(
    `INSERT INTO tasks (id, job, queue, lane, state, key, record) VALUES ($1, $2, $3, $4, 'pending', $5, $6)`,
    task.id,
    task.job,
    task.queue,
    laneOf(task),
    key ?? null,
    JSON.stringify(task),
  );
  await writeTexts(tx, task.id, texts);
  await tx.enqueue(ticketOf(task));
  await announce(tx, task);
}

export async function saveTask(
  tx: Transaction,
  task: StoredTask,
  { quietly = false } = {},
): Promise<StoredTask> {
  await tx.query(
    'UPDATE tasks SET state = $2, lease_until = $3, completed_at = $4, record = $5 WHERE id = $1',
    task.id,
    task.state,
    task.leaseUntil ?? null,
    task.completedAt ?? null,
    JSON.stringify(task),
  );
  if (!quietly) await announce(tx, task);
  return task;
}

export async function offerAgain(tx: Transaction, task: StoredTask): Promise<StoredTask> {
  await tx.requeue(ticketOf(task));
  return saveTask(tx, unclaimed(task));
}

export async function endTask(tx: Transaction, task: StoredTask, outcome: Outcome): Promise<StoredTask> {
  await writeTexts(tx, task.id, { result: outcome.result, delivery: outcome.delivery });
  await tx.retire(ticketOf(task));
  await closeJob(tx, task.job, outcome.status === 'ok' ? 'done' : 'failed');
  return saveTask(tx, finished(task, outcome.status, tx.now));
}

async function readTask(tx: Transaction, id: string): Promise<StoredTask> {
  const [task] = await records<StoredTask>(tx, 'SELECT record FROM tasks WHERE id = $1', id);
  if (task) return task;
  throw new ForemanError('not_found', `There is no task ${id}. See task_list, or \`dsh-foreman task list\`.`);
}

/** The task as it stands now, a lapsed lease taken into account, and safe to change until the transaction ends. */
export async function lockTask(tx: Transaction, id: string): Promise<StoredTask> {
  await tx.lock(id);
  const task = await readTask(tx, id);
  if (!hasLapsed(task, tx.now)) return task;
  if (task.attempts < task.maxAttempts) return offerAgain(tx, task);
  const result = `Given up after ${plural(task.attempts, 'claim')}: the lease lapsed each time. ${task.worker} held it last.`;
  return endTask(tx, { ...unclaimed(task), reason: 'abandoned' }, { status: 'error', result });
}

export async function takeTask(tx: Transaction, lane: string): Promise<StoredTask | undefined> {
  const id = await tx.take(lane);
  if (id === undefined) return undefined;
  const task = await lockTask(tx, id);
  // pg-boss offers a job again once it has been held for two weeks, however often its lease was renewed.
  return task.state === 'pending' ? task : takeTask(tx, lane);
}

export const withTexts = async (tx: Transaction, task: StoredTask): Promise<TaskDetail> => ({
  ...publicView(task),
  task: (await readText(tx, task.id, 'task')) ?? '',
  result: task.state === 'done' ? await readText(tx, task.id, 'result') : undefined,
});
