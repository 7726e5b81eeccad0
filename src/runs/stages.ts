// A run's life: prepare, then work and measure until nothing is left to repair. It goes on from any stored stage.
import { gather } from './batch/gather.ts';
import type { RunContext } from './context.ts';
import { measure, repairFor } from './measure.ts';
import { lastSnapshot, type Ending } from './run.ts';
import { closeSpan, takeSnapshot } from './spans.ts';
import { enforceReadOnly, prepare, work } from './work.ts';

/** Measures, unless the worker is stirred first: by a steer, a person's message or a job. Returns whether it finished. */
async function measureUndisturbed(context: RunContext, disturbed: () => boolean): Promise<boolean> {
  const stale = new AbortController();
  const unsubscribe = context.changes.subscribe(() => disturbed() && stale.abort());
  try {
    if (!disturbed()) await measure(context, AbortSignal.any([context.signal, stale.signal]));
  } catch (error) {
    if (context.signal.aborted || !stale.signal.aborted) throw error;
  } finally {
    unsubscribe();
  }
  return !disturbed();
}

export async function advance(context: RunContext): Promise<Ending> {
  const { run } = context;
  const gathered = run.batch && !run.batch.gathered ? await gather(context, run.batch) : undefined;
  if (gathered) return gathered;
  if (run.stage === 'preparing') await prepare(context);
  if (run.task.readOnly) await enforceReadOnly(context);
  for (;;) {
    if (run.stage === 'working') {
      run.state = 'running';
      context.save();
      const ending = await work(context);
      if (ending) return ending;
      run.stage = 'measuring';
      run.turnsMeasured = context.tally.turns;
    } else {
      await context.watch();
    }
    await closeSpan(context);
    run.state = 'checking';
    context.save();

    const woke = () => context.tally.turns !== run.turnsMeasured;
    const measured = await measureUndisturbed(context, () => woke() || run.prompts.some(({ sent }) => !sent));
    const repair = measured ? repairFor(run) : undefined;
    if (measured && !repair) return { state: 'completed', reason: 'completed' };

    // A fresh snapshot leaves out what the checks wrote, but would also leave out a worker that is already writing.
    const now = await takeSnapshot(context, context.signal);
    run.openSpan = { before: woke() ? (lastSnapshot(run) ?? now) : now, repair: repair !== undefined };
    run.stage = 'working';
    if (repair) {
      run.prompts.push(repair);
      run.evidence.repairRounds += 1;
      context.report(`repair round ${run.evidence.repairRounds}`);
    }
  }
}
