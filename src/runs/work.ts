// The stages in which the worker has the folder: getting ready, and waiting until it is done.
import { HELPER_JOB, HELPER_LIMIT_MS } from '../callbacks/helpers/names.ts';
import type { Job, TurnEnd } from '../harness/host.ts';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { clip, oneLine } from '../shared/text.ts';
import { takeBaselines } from './checks.ts';
import type { RunContext } from './context.ts';
import { setUpCopy } from './isolation/setup.ts';
import type { Ending } from './run.ts';
import { takeSnapshot } from './spans.ts';

const SERVER_WAIT_MS = 3 * SECOND;
const SERVER_COMMAND =
  /\b(?:(?:npm|pnpm|yarn|bun)(?: run)? (?:dev|start|serve|watch|preview)|(?:next|nuxt|astro|ng|hugo|jekyll|mkdocs) (?:dev|serve|start)|vite(?! build)|nodemon|http[.-]server|runserver|uvicorn|gunicorn|flask run|rails s(?:erver)?|tail -[fF]|sleep infinity)(?![\w:.-])|\s--watch(?!\S)/;

/** A person may be using the session. Their turn's changes are not this run's, unless it is told to steer that turn. */
async function untilSessionIsFree({ run, host, changes, signal }: RunContext): Promise<void> {
  const over = new AbortController();
  const waiting = AbortSignal.any([signal, over.signal]);
  try {
    await Promise.race([
      host.call('whenIdle', { sessionId: run.sessionId, ignoreGoal: true }, waiting),
      changes.until(() => run.mode === 'steer', waiting),
    ]);
  } finally {
    over.abort();
  }
  signal.throwIfAborted();
}

/** A steer into a person's turn must not wait for checks, nor could they tell how things stood before that turn. */
async function joinsATurn({ run, host }: RunContext): Promise<boolean> {
  if (run.mode !== 'steer') return false;
  const { activity } = await host.call('activity', { sessionId: run.sessionId });
  return activity.some(({ kind }) => kind === 'turn');
}

/** Done at every start, since a Harness that died may not have stored the setting. */
export async function enforceReadOnly(context: RunContext): Promise<void> {
  const { run, host } = context;
  const { sessionId } = run;
  run.accessBefore ??= await host.call('getAccess', { sessionId });
  context.save();
  await host.call('setAccess', { sessionId, access: { preset: 'read-only', approvals: 'never' } });
}

export async function prepare(context: RunContext): Promise<void> {
  const { run, host, signal, store } = context;
  const { sessionId, task } = run;
  if (run.mode !== 'steer' && run.workspace === undefined) await untilSessionIsFree(context);

  if (run.copy) await context.copies.recordEdits(run.copy);
  await setUpCopy(context);

  // An earlier run that lost its host could not lift its read-only setting.
  const leftOver = store.lastStartedIn(sessionId)?.accessBefore;
  if (task.readOnly) run.accessBefore ??= leftOver;
  else if (leftOver) await host.call('setAccess', { sessionId, access: leftOver });

  let before = await takeSnapshot(context, signal);
  const wantsBaseline = task.baseline && !task.readOnly && !(await joinsATurn(context));
  if (wantsBaseline && (await takeBaselines(context, before))) {
    // Neither what the checks wrote, nor a turn that a person began meanwhile, is this run's work.
    await untilSessionIsFree(context);
    before = await takeSnapshot(context, signal);
  }
  signal.throwIfAborted();
  run.openSpan = { before };
  if (run.copy) await context.copies.record(run, run.copy);
  run.startedAt = Date.now();
  run.stage = 'working';
}

function endingOf({ kind, error }: TurnEnd): Ending | undefined {
  const failed = (cause: string): Ending => ({ state: 'failed', reason: 'failed', error: cause });
  switch (kind) {
    case 'completed':
      return undefined;
    case 'interrupted':
      throw new ForemanError('disconnected', 'Harness closed during the turn.');
    case 'aborted':
      return { state: 'cancelled', reason: 'cancelled', error: 'The turn was stopped in Harness.' };
    case 'blocked':
      return failed(
        'Harness blocked the turn: the session may have been archived. Send the task to a new session.',
      );
    case 'max-tokens':
      return failed('The model reached its output limit. Split the task, or ask the session to continue.');
    default: {
      const { code = 'UNKNOWN', message = `the turn ended as "${kind}"` } = error ?? {};
      const advice = /QUOTA|BALANCE/.test(code)
        ? 'The DeepSeek balance is used up. Do not retry until it is topped up.'
        : /AUTH|CREDENTIAL/.test(code)
          ? 'Check DEEPSEEK_API_KEY, or sign in to Harness again.'
          : 'Resume the run to try again.';
      return failed(`The model request failed (${code}): ${clip(oneLine(message), 500)}. ${advice}`);
    }
  }
}

/** How long a job may hold the run once the worker has nothing else to do. */
function patienceFor({ id, label }: Job, { run }: RunContext): number {
  // A helper always ends, and its work is part of the run.
  if (id.startsWith(`${HELPER_JOB}-`)) return HELPER_LIMIT_MS + run.task.jobWaitMs;
  return SERVER_COMMAND.test(label) ? Math.min(SERVER_WAIT_MS, run.task.jobWaitMs) : run.task.jobWaitMs;
}

/** Resolves when the worker has finished, to an ending if it did not finish well. */
export async function work(context: RunContext): Promise<Ending | undefined> {
  const { run, host, signal } = context;
  await context.watch();
  for (;;) {
    await context.deliver();
    const promptCount = run.prompts.length;
    const { jobs, goal } = await host.call('whenIdle', { sessionId: run.sessionId }, signal);
    signal.throwIfAborted();
    if (run.prompts.length !== promptCount || run.prompts.some(({ sent }) => !sent)) continue;

    const { tally } = context;
    const ownJobs = jobs.filter(({ startedAt }) => startedAt >= (run.startedAt ?? 0));
    run.jobsLeft = ownJobs.map(({ label }) => clip(oneLine(label), 200));
    if (run.prompts.some((prompt) => prompt.goal)) run.goal = goal ?? undefined;
    const ending = endingOf(tally.transcript.turnEnd ?? { kind: 'aborted' });
    if (ending || ownJobs.length === 0) return ending;

    context.report(`waiting for a background job: ${run.jobsLeft.join(', ')}`);
    const { turns, openJobs } = tally;
    const stirred = await context.changes.until(
      () =>
        tally.turns !== turns ||
        tally.openJobs !== openJobs ||
        run.prompts.length !== promptCount ||
        !host.link.isOpen,
      signal,
      Math.max(...ownJobs.map((job) => patienceFor(job, context))),
    );
    signal.throwIfAborted();
    if (!stirred) return undefined;
  }
}
