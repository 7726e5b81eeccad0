// Brings one task's result into the merged whole, which is the folder of the batch's own session.
import { reversed, type Update, updatesOf } from '../../evidence/snapshots/versions.ts';
import { writeAll } from '../../evidence/snapshots/write.ts';
import type { SnapshotId } from '../../evidence/types.ts';
import type { RunContext } from '../context.ts';
import { hasConflictMarkers } from '../isolation/merge-text.ts';
import { planMerge } from '../isolation/merge.ts';
import { allChanges, type Ending, type Run } from '../run.ts';
import { takeSnapshot } from '../spans.ts';
import { work } from '../work.ts';
import type { Batch, BatchTask } from './batch.ts';
import { conflictMessage } from './messages.ts';

const write = ({ run, snapshots }: RunContext, updates: Update[]) =>
  snapshots.use((objects) => writeAll(objects, { owner: `merge ${run.id}`, folder: run.cwd, updates }));

async function restore(context: RunContext, before: SnapshotId): Promise<void> {
  const changes = await context.snapshots.changes([{ before, after: await takeSnapshot(context) }]);
  await write(context, changes.flatMap(updatesOf).map(reversed));
}

/** Takes out a task whose conflict was still open when the batch ended, so that no marker can be applied. */
export async function withdrawConflict(context: RunContext, batch: Batch): Promise<void> {
  for (const task of batch.tasks) {
    if (!task.conflict || task.merged || task.error !== undefined) continue;
    await restore(context, task.conflict.before);
    task.conflict = undefined;
  }
}

/** Writes what merges cleanly and what can be marked, and owes the worker a message about any conflict. */
async function bringOver(context: RunContext, batch: Batch, task: BatchTask, result: Run): Promise<void> {
  const { run, snapshots } = context;
  // A crash may have left markers, which must not be merged into.
  if (task.conflict) await restore(context, task.conflict.before);
  const { updates, conflicts } = await snapshots.use((objects) =>
    planMerge(objects, allChanges(result), result.cwd, run.cwd),
  );
  task.conflict =
    conflicts.length > 0
      ? { paths: conflicts.map(({ path }) => path), before: await takeSnapshot(context) }
      : undefined;
  context.save();
  await write(context, [...updates, ...conflicts.flatMap(({ marked }) => marked ?? [])]);
  if (!task.conflict) return;
  task.conflict.handedOver = await takeSnapshot(context);
  const merged = batch.tasks.filter((other) => other.merged);
  run.prompts.push({ sender: 'foreman', text: conflictMessage(merged, task, conflicts, result.cwd) });
  context.save();
  context.report(`[${task.id}] resolving a conflict in ${task.conflict.paths.join(', ')}`);
}

async function isResolved(context: RunContext, { paths, handedOver }: Required<BatchTask>['conflict']) {
  const now = await takeSnapshot(context);
  const files = context.snapshots.view(now);
  for (const path of paths) if (hasConflictMarkers((await files.readText(path)) ?? '')) return false;
  return now !== handedOver;
}

/** Marks the task as merged, or as failed if its conflict stays. Resolves to an ending if the worker itself failed. */
export async function mergeTask(
  context: RunContext,
  batch: Batch,
  task: BatchTask,
  result: Run,
): Promise<Ending | undefined> {
  const { run, snapshots } = context;
  if (!task.conflict?.handedOver) {
    // A resume asks the worker to go on, but this one has nothing in hand.
    run.prompts = run.prompts.filter(({ sent }) => sent);
    await bringOver(context, batch, task, result);
  }
  if (task.conflict) {
    const ending = await work(context);
    if (ending) return ending;
    if (!(await isResolved(context, task.conflict))) {
      await restore(context, task.conflict.before);
      task.error = 'its merge conflict was not resolved';
      context.save();
      return undefined;
    }
  }
  if (run.copy && batch.tasks.some(({ after }) => after.includes(task.id))) {
    batch.latest = await snapshots.take(run.copy.root, { rulesFrom: batch.start });
  }
  task.merged = true;
  context.save();
  return undefined;
}
