// The rules of a task's life, as pure functions.
import { ForemanError } from '../shared/errors.ts';
import type { Actor, Task, TaskStatus } from './types.ts';

interface Hold {
  lease: string;
  holder: string;
  leaseMs: number;
}

export interface StoredTask extends Task {
  /** The live claim; once the task is done, the claim that completed it. */
  hold?: Hold;
  /** Everyone whose claim on it has ended without a result. */
  formerHolders: string[];
}

export const publicView = ({ hold: _hold, formerHolders: _formerHolders, ...task }: StoredTask): Task => task;

export const laneOf = ({ queue, repository }: Pick<Task, 'queue' | 'repository'>): string =>
  repository === undefined ? queue : `${queue} ${repository}`;

export const hasLapsed = (task: StoredTask, now: number): boolean =>
  task.leaseUntil !== undefined && task.leaseUntil <= now;

export const renewed = (task: StoredTask, now: number): StoredTask =>
  task.state === 'claimed' && task.hold ? { ...task, leaseUntil: now + task.hold.leaseMs } : task;

export const claimed = (task: StoredTask, hold: Hold, worker: string, now: number): StoredTask =>
  renewed({ ...task, state: 'claimed', hold, worker, claimedAt: now, attempts: task.attempts + 1 }, now);

/** The task without its claim, waiting again. */
export const unclaimed = ({ hold, ...task }: StoredTask): StoredTask => ({
  ...task,
  state: 'pending',
  leaseUntil: undefined,
  formerHolders: [...new Set([...task.formerHolders, ...(hold ? [hold.holder] : [])])],
});

export const finished = (task: StoredTask, status: TaskStatus, now: number): StoredTask => ({
  ...task,
  state: 'done',
  status,
  completedAt: now,
  leaseUntil: undefined,
});

/** Whether the actor is the one that the task's `hold` belongs to, beyond doubt. */
function holds(task: StoredTask, { holder, lease }: Actor): boolean {
  if (lease !== undefined) return task.hold?.lease === lease;
  // Two scripts in one folder look alike, so a holder that also lost an earlier claim must show its lease.
  return (
    task.repository === undefined && task.hold?.holder === holder && !task.formerHolders.includes(holder)
  );
}

/** No claim on it has ever been lost, so no stale holder exists who could be mistaken for someone else. */
const isUncontested = (task: StoredTask, actor: Actor): boolean =>
  actor.lease === undefined && task.repository === undefined && task.formerHolders.length === 0;

function refusal(task: StoredTask, actor: Actor): ForemanError {
  const refuse = (why: string) => new ForemanError('conflict', `Task ${task.id} ${why}`);
  if (task.reason === 'cancelled') return refuse('was cancelled. Stop working on it.');
  if (task.state === 'done')
    return refuse('has already ended, and not under your claim. Stop working on it.');
  if (task.state === 'pending')
    return refuse('is not held by you: a lease ends when it lapses. Claim it first.');
  if (actor.lease !== undefined)
    return refuse(`is now held by ${task.worker}, under another lease. Stop working on it.`);
  return refuse(
    `is held by ${task.worker}. If that claim is yours, pass the lease that came with it; if your lease lapsed, stop working on it.`,
  );
}

export function assertHolds(task: StoredTask, actor: Actor): void {
  if (task.state !== 'claimed' || !holds(task, actor)) throw refusal(task, actor);
}

/** Anyone may complete a task that nobody has claimed, and repeat a completion. */
export function assertMayComplete(task: StoredTask, actor: Actor): void {
  const isFree = task.state !== 'claimed' && task.reason === undefined && isUncontested(task, actor);
  if (!isFree && !holds(task, actor)) throw refusal(task, actor);
}

/** An agent may claim over MCP and report from its shell, so a first claim takes reports from anyone. */
export function assertMayReport(task: StoredTask, actor: Actor): void {
  const isMerelyLate =
    task.state === 'done' && (holds(task, actor) || !task.formerHolders.includes(actor.holder));
  if (!isMerelyLate && !isUncontested(task, actor)) assertHolds(task, actor);
}
