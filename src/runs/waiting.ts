import { fileURLToPath } from 'node:url';
import type { DaemonContext } from '../operations/operation.ts';
import { shellWord } from '../shared/shell-word.ts';
import { runResult, type RunResult } from './result.ts';
import { hasEnded, type Run } from './run.ts';

const RECENT_ON_FAILURE = 5;

/** A command line that works whatever is on PATH. */
export const ownCommand = (...args: string[]): string =>
  // Without the variable, the desktop app's runtime would open its window.
  [
    ...(process.versions.electron ? ['env', 'ELECTRON_RUN_AS_NODE=1'] : []),
    process.execPath,
    fileURLToPath(new URL('cli.js', import.meta.url)),
    ...args,
  ]
    .map((word) => shellWord(word))
    .join(' ');

export const recentEvents = ({ transcript }: Run, count: number): RunResult['recent_events'] =>
  transcript.recent
    .slice(transcript.recent.length - Math.min(count, transcript.recent.length))
    .map((event) => ({ ...event, time: new Date(event.time).toISOString() }));

function hintFor(result: RunResult, { caller }: DaemonContext): string {
  const mcp = caller.face !== 'cli';
  const waitAgain = mcp ? 'call dsh_wait' : `run: ${result.wait_command}`;
  if (result.needs_input === 'harness-ui') {
    const where =
      result.backend === 'host'
        ? "in Harness's window"
        : `by running "dsh-foreman wait ${result.run_id}" on a terminal, or in the window that "dsh-foreman open" shows`;
    return `Only a person can allow this, ${where}. Tell the user, then ${waitAgain}`;
  }
  if (!result.needs_input) return `To get the result, ${waitAgain}`;
  const answers =
    result.question?.count === 1
      ? '<number, label or text>'
      : `'[{"id":"<id>","choose":[<number>]},{"id":"<id>","text":"<text>"}]'`;
  return mcp
    ? 'Put this to the user with your advice, then call dsh_answer. Decide alone only if the user allowed it, and give reason.'
    : `Answer with: dsh-foreman answer ${result.run_id} ${answers}`;
}

/** The run as it stands, with what the caller can do next. */
export function describeRun(id: string, context: DaemonContext): RunResult {
  const { runs, copies } = context.services;
  const run = runs.get(id);
  const leader = runs.leaderOf(run);
  const result: RunResult = { ...runResult(run, leader), ...copies.describe(leader) };
  if (hasEnded(leader)) {
    return leader.state === 'completed'
      ? result
      : { ...result, recent_events: recentEvents(leader, RECENT_ON_FAILURE) };
  }
  const others = runs.active(run.sessionId).flatMap((other) => (other.run === leader ? [] : [other.run.id]));
  if (others.length > 0) result.other_active_runs = others;
  result.wait_command = ownCommand('wait', run.id, ...(leader.ask ? ['--for-person'] : []));
  return { ...result, hint: hintFor(result, context) };
}

/** For each unfinished run, the asks that a model has been shown, and by whom. */
const shown = new WeakMap<Run, Set<string>>();

/**
 * Resolves when one of the runs has ended or needs a person, to those that have; to none if the wait ends first.
 * A model's second wait on the same ask goes on, so that it can wait for a person to answer in the window.
 */
export async function untilSettled(
  ids: string[],
  context: DaemonContext,
  forPerson = false,
): Promise<string[]> {
  const { caller, services, signal, report } = context;
  const { runs } = services;
  const watched = ids.map((id) => runs.get(id));
  const ownLeaders = new Map<Run, Run>();
  const leaderOf = (run: Run) => {
    // Looked up again only when a queued run is steered into another.
    if (ownLeaders.get(run)?.id !== (run.joined ?? run.id)) {
      ownLeaders.set(run, runs.leaderOf(run));
      runs.progress.on(run.joined ?? run.id, report);
    }
    return ownLeaders.get(run) ?? run;
  };
  const askKey = ({ ask }: Run) => `${caller.id} ${ask?.id}`;
  const passed = new Set(forPerson ? watched.map((run) => askKey(leaderOf(run))) : []);
  const isSettled = (run: Run) => {
    const leader = leaderOf(run);
    if (hasEnded(leader)) return true;
    return (
      leader.ask !== undefined &&
      !passed.has(askKey(leader)) &&
      !(caller.face === 'mcp' && shown.get(leader)?.has(askKey(leader)))
    );
  };
  try {
    await runs.changes.until(() => watched.some(isSettled), signal);
  } finally {
    for (const run of watched) for (const id of [run.id, run.joined]) if (id) runs.progress.off(id, report);
  }
  const settled = watched.filter(isSettled);
  for (const leader of settled.map(leaderOf)) {
    if (leader.ask) shown.set(leader, (shown.get(leader) ?? new Set<string>()).add(askKey(leader)));
  }
  return settled.map(({ id }) => id);
}

/** A wait that ran out is an answer for a model, which waits again, and a failure for a script. */
export function waitRanOut(result: RunResult, { caller, signal }: DaemonContext): RunResult {
  if (caller.face !== 'cli' || result.ended_at !== null) return { ...result, timed_out: true };
  const timedOut = signal.reason === 'timeout';
  const error = `The wait ${timedOut ? 'ran out' : 'was interrupted'}; the run goes on.`;
  return {
    ...result,
    timed_out: timedOut,
    ok: false,
    exit_code: 1,
    reason: timedOut ? 'timeout' : 'interrupted',
    error,
  };
}

export async function waitForRun(id: string, context: DaemonContext, forPerson = false): Promise<RunResult> {
  context.report(`run ${id}`);
  const settled = await untilSettled([id], context, forPerson);
  const result = describeRun(id, context);
  return settled.length > 0 ? { ...result, timed_out: false } : waitRanOut(result, context);
}
