import type { Patience } from '../queue/changes.ts';
import type { TaskQueue } from '../queue/task-queue.ts';
import { formatDuration } from '../shared/duration.ts';

export interface Delivery {
  ok: boolean;
  outcome: 'done' | 'timeout' | 'error' | 'no_marker';
  taskId: string;
  worker?: string;
  result?: string;
  /** Why it is not `ok`. */
  reason?: string;
}

/** Waits for a task and judges it by the queue's record alone, whatever Doubao says in its chat. */
export async function awaitDelivery(
  queue: TaskQueue,
  taskId: string,
  marker: string,
  patience: Patience & { waitMs: number },
): Promise<Delivery> {
  const { state, status, result, worker } = await queue.wait(taskId, patience);
  const failure = (outcome: Delivery['outcome'], reason: string): Delivery => ({
    ok: false,
    outcome,
    taskId,
    worker,
    result,
    reason,
  });
  if (state !== 'done') {
    const when = patience.signal?.aborted
      ? 'when the wait was stopped'
      : `after ${formatDuration(patience.waitMs)}`;
    return failure('timeout', `Task ${taskId} was still ${state} ${when}.`);
  }
  if (status !== 'ok') return failure('error', `Task ${taskId} ended with an error.`);
  if (!result?.includes(marker))
    return failure('no_marker', `The result does not carry the marker ${marker}.`);
  return { ok: true, outcome: 'done', taskId, worker, result };
}
