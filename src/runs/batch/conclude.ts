import { messageOf } from '../../shared/errors.ts';
import type { RunContext } from '../context.ts';
import { applyCopy } from '../isolation/apply.ts';
import type { Ending } from '../run.ts';
import { verdictOf } from '../verdict.ts';
import type { Batch } from './batch.ts';

/** Applies an ended batch's result if it is good, and clears away the copies that are spent. */
export async function concludeBatch(context: RunContext, batch: Batch, ending: Ending): Promise<void> {
  const { run, copies } = context;
  if (ending.state !== 'completed' || !run.copy) return;

  const { verdict } = verdictOf({ ...run, state: 'completed' });
  const isGood = batch.kind === 'batch' ? verdict !== 'rejected' : verdict === 'verified';
  try {
    if (isGood && batch.applies) await applyCopy(context, run.copy);
  } catch (error) {
    batch.applyError = messageOf(error);
  }
  // A merged task's work lives on in the batch's copy, and the caller asked for only one of the attempts.
  const spent = batch.tasks.filter(({ id, merged }) =>
    batch.kind === 'batch' ? merged : isGood && id !== batch.chosen,
  );
  for (const { runId = '' } of spent) {
    const copy = copies.ofRun(runId);
    // A follow-up, or a person in Harness's window, leaves work that was never merged.
    if (copy?.runs.length !== 1) continue;
    copies.removeIfUntouched(copy).catch((error: unknown) => console.error(error));
  }
}
