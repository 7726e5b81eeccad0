// The last stage of a run, however it ended.
import { killSessionProcesses } from '../harness/processes.ts';
import { messageOf } from '../shared/errors.ts';
import { concludeBatch } from './batch/conclude.ts';
import { stopTasks } from './batch/crew.ts';
import { withdrawConflict } from './batch/merge-task.ts';
import type { RunContext } from './context.ts';
import { flagsOfChanges } from './measure.ts';
import type { Ending } from './run.ts';
import { closeSpan } from './spans.ts';
import { stopSession } from './stop-session.ts';

/** Leaves the session as the run found it. */
export async function leaveSession({ run, host }: RunContext, ending: Ending): Promise<void> {
  const { sessionId } = run;
  // After a model error or a stop in the window, the session is idle and may hold messages that a person queued.
  const mayBeBusy = run.stopping !== undefined || ending.reason === 'runtime_error';
  if (mayBeBusy && run.stage !== 'preparing') {
    await stopSession(host, sessionId);
    run.jobsLeft = undefined;
  } else if (mayBeBusy && run.workspace) {
    await killSessionProcesses(sessionId);
  }
  if (run.accessBefore) await host.call('setAccess', { sessionId, access: run.accessBefore });
  run.accessBefore = undefined;
  if (run.task.repairModel && run.evidence.repairRounds === run.task.repair) {
    await host.call('selectModel', { sessionId, model: run.model });
  }
  if (run.stage !== 'preparing') await host.call('unwatch', { sessionId });
}

/** Returns the ending, made worse if the evidence could not be completed. */
export async function finishEvidence(context: RunContext, ending: Ending): Promise<Ending> {
  const { run } = context;
  try {
    if (run.batch) {
      await stopTasks(context, run.batch, ending);
      await withdrawConflict(context, run.batch);
    }
    if (ending.state !== 'completed') {
      await closeSpan(context);
      run.evidence.flags = await flagsOfChanges(context, run.task.checks);
    }
    if (run.copy?.folder === run.cwd) await context.copies.record(run, run.copy);
    if (run.batch) await concludeBatch(context, run.batch, ending);
    run.overlapping = context.store.overlapping(run);
    return ending;
  } catch (error) {
    const cause = `The changes could not be measured: ${messageOf(error)}`;
    if (ending.state === 'completed') return { state: 'failed', reason: 'runtime_error', error: cause };
    return { ...ending, error: `${ending.error ?? ''} ${cause}`.trim() };
  }
}
