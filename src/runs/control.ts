// What a caller can do to a run after sending it.
import type { Answer } from '../harness/host.ts';
import type { DaemonContext } from '../operations/operation.ts';
import type { Caller } from '../shared/caller.ts';
import { ForemanError } from '../shared/errors.ts';
import { assertDepth } from './admission.ts';
import type { Conductor } from './conductor.ts';
import type { RunServices } from './context.ts';
import { resumePrompt, taskPrompt } from './messages.ts';
import { readAnswer, type GivenAnswer } from './questions.ts';
import { rejoinSession } from './rejoin.ts';
import { hasEnded, type Ending, type Run } from './run.ts';
import { takeSnapshot } from './spans.ts';
import { stopSession } from './stop-session.ts';

const CANCELLED: Ending = { state: 'cancelled', reason: 'cancelled' };

const isQueued = ({ stage, ending, joined }: Run) => stage === 'preparing' && !ending && joined === undefined;

/** Ends one run as Ctrl-C does, and leaves the session's other runs alone. */
export async function interruptRun(run: Run, { services: { runs } }: DaemonContext): Promise<void> {
  const conductor = runs.conductorOf(runs.leaderOf(run));
  if (conductor)
    await runs.stop([conductor], {
      state: 'cancelled',
      reason: 'interrupted',
      error: 'Cancelled by Ctrl-C.',
    });
}

/** Stops a whole session with all its runs, or takes one run out of its queue. */
export async function cancel(
  target: { run_id?: string; session_id?: string },
  { services, caller }: DaemonContext,
) {
  const { runs, directory, store } = services;
  const named =
    target.session_id === undefined || target.run_id !== undefined ? runs.find(target, caller) : undefined;
  const leader = named && runs.leaderOf(named);
  const sessionId = named?.sessionId ?? target.session_id ?? '';
  const conductors = runs.active(sessionId);
  const outcome = { session_id: sessionId, attempts: 0, still_busy: false, activity: [], queued_runs: [] };
  // Repeating a cancel must not stop whatever the session has gone on to, only the jobs that the run left behind.
  if (leader && hasEnded(leader)) {
    if (leader.jobsLeft?.length && conductors.length === 0) {
      await directory.inSession(sessionId, caller, (host) => stopSession(host, sessionId));
      store.save({ ...leader, jobsLeft: undefined });
    }
    return { ...outcome, run: named };
  }
  const own = leader && runs.conductorOf(leader);
  if (own && isQueued(own.run) && (own !== conductors[0] || !own.run.workspace)) {
    await runs.stop([own], CANCELLED);
    return { ...outcome, run: named, removed_from_queue: true };
  }

  await runs.stop(conductors, CANCELLED);
  // A person's own turn, or a job that an earlier run left, may still be going.
  const { attempts, activity } = await directory
    .inSession(sessionId, caller, (host) => stopSession(host, sessionId))
    .catch((error: unknown) => {
      if (conductors.length === 0) throw error;
      return outcome;
    });
  const queued_runs = conductors.slice(1).map(({ run }) => run.id);
  return {
    ...outcome,
    run: named ?? conductors[0]?.run,
    attempts,
    activity,
    still_busy: activity.length > 0,
    queued_runs,
  };
}

export async function updateQueued(
  run: Run,
  { action, message }: { action: 'edit' | 'remove' | 'steer'; message?: string },
  { services: { runs } }: DaemonContext,
): Promise<void> {
  const conductor = runs.conductorOf(run);
  if (!conductor?.isJoinable || !isQueued(run)) {
    throw new ForemanError(
      'conflict',
      `${run.id} is no longer queued. Send a steer to change it, or cancel it.`,
    );
  }
  if (action === 'remove') return runs.stop([conductor], CANCELLED);
  const [leader] = runs.active(run.sessionId);
  const [first, ...steers] = run.prompts;
  if (action === 'edit') {
    if (message === undefined)
      throw new ForemanError('invalid_input', 'An edit needs the new message. Give it as message.');
    run.task.message = [message, ...steers.map(({ text }) => text)].join('\n\n');
    run.prompts = [{ ...first, ...taskPrompt({ ...run.task, message }, run.sender) }, ...steers];
  } else if (leader && leader !== conductor && leader.isJoinable) {
    runs.join(run, leader);
    leader.tally.note('queue_steer', run.id);
    return;
  } else {
    run.mode = 'steer';
    if (first) first.steer = true;
  }
  conductor.save();
  conductor.changes.announce();
}

async function waitingConductor(run: Run, { services: { runs } }: DaemonContext): Promise<Conductor> {
  const leader = runs.leaderOf(run);
  // A batch shows the question of one of its tasks as its own.
  const asking = runs
    .active()
    .find((other) => other.run.parent === leader.id && other.run.ask?.id === leader.ask?.id);
  const conductor = asking ?? runs.conductorOf(leader);
  if (leader.ask) await conductor?.untilCaughtUp();
  if (conductor && leader.ask) return conductor;
  throw new ForemanError(
    'conflict',
    `${run.id} is ${leader.state} and has no open question: it may have been answered in Harness. Wait for the run.`,
  );
}

async function settle(
  conductor: Conductor,
  askId: string,
  answer: Answer[] | 'allow' | 'deny',
): Promise<void> {
  if (!(await conductor.host.call('settleAsk', { askId, answer }))) {
    throw new ForemanError(
      'conflict',
      'It was already answered in Harness, and that answer stands. Wait for the run.',
    );
  }
  await conductor.changes.until(
    () => conductor.run.ask?.id !== askId || !conductor.isJoinable,
    conductor.signal,
    5000,
  );
}

/** Holds partial answers until every question has one. */
export async function answer(
  run: Run,
  given: GivenAnswer[],
  reason: string | undefined,
  context: DaemonContext,
) {
  const conductor = await waitingConductor(run, context);
  const { run: leader } = conductor;
  const { ask } = leader;
  if (ask?.kind !== 'question') {
    throw new ForemanError(
      'refused',
      `${run.id} asks to leave its sandbox, which only a person may allow: in Harness's window, or with "dsh-foreman wait ${run.id}" on a terminal.`,
    );
  }
  const fresh = given.map((entry) => readAnswer(ask.questions, entry));
  const held = new Map([...(leader.heldAnswers ?? []), ...fresh].map((entry) => [entry.id, entry]));
  const remaining = ask.questions.filter(({ id }) => !held.has(id)).map(({ id }) => id);
  const answers = ask.questions.flatMap(({ id }) => held.get(id) ?? []);
  if (remaining.length > 0) leader.heldAnswers = answers;
  else await settle(conductor, ask.id, answers);
  if (reason !== undefined) {
    const earlier = leader.decidedForUser;
    leader.decidedForUser = {
      answers: [...(earlier?.answers ?? []), ...fresh],
      reason: earlier ? `${earlier.reason}; ${reason}` : reason,
    };
  }
  conductor.save();
  return remaining.length > 0 ? { submitted: false, remaining } : { submitted: true, answers };
}

/** A person's decision on a request to leave the sandbox. No tool leads here. */
export async function decide(run: Run, askId: string, allow: boolean, context: DaemonContext): Promise<void> {
  await settle(await waitingConductor(run, context), askId, allow ? 'allow' : 'deny');
}

export const canResume = ({ ending, remote }: Run): boolean =>
  ending?.state === 'interrupted' ||
  (!remote && ending?.state === 'failed' && ending.reason !== 'token_budget');

const reopened = (run: Run, resumedBy: string | undefined): Run => ({
  ...run,
  resumedBy,
  state: 'queued',
  ending: undefined,
  endedAt: undefined,
  restarts: 0,
  clockFrom: Date.now(),
});

/** Takes up a run that was interrupted or that the model failed, under the same id. */
export async function resume(
  named: Run,
  { services, caller, callId }: { services: RunServices; caller: Caller; callId?: string },
): Promise<void> {
  const { runs, hosts, store } = services;
  assertDepth(caller);
  const run = runs.leaderOf(named);
  const { ending, sessionId } = run;
  if (!ending || (callId !== undefined && run.resumedBy === callId)) return;
  if (!canResume(run)) {
    throw new ForemanError(
      'conflict',
      `${run.id} ended as ${ending.reason} and cannot be resumed. Send ${run.remote ? 'the task again' : `a new message to session ${sessionId}`}.`,
    );
  }
  if (run.copy) services.copies.requireKept(run.copy);
  if (run.remote) return runs.reopen(reopened(run, callId), caller);
  const { host, session } = await rejoinSession(run, caller, hosts);
  try {
    // What happened to the folder in between is not the worker's doing.
    const before = run.stage === 'working' ? await takeSnapshot({ ...services, run }) : undefined;
    const latest = store.lastStartedIn(sessionId);
    if (runs.conductorOf(run)) return;
    if (
      session.archived ||
      (run.startedAt !== undefined && (latest?.id !== run.id || runs.active(sessionId).length > 0))
    ) {
      throw new ForemanError(
        'conflict',
        `Session ${sessionId} has been ${session.archived ? 'archived' : 'used'} since ${run.id} ended. Send a new message instead.`,
      );
    }
    if (before !== undefined) {
      run.openSpan ??= { before };
      run.prompts.push(resumePrompt(run.task));
    }
    runs.reopen(reopened(run, callId), caller, hosts.hold(host));
  } finally {
    hosts.release(host);
  }
}
