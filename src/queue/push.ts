// Tells a Harness session of each change of phase, exactly once.
import type { DaemonContext } from '../operations/operation.ts';
import { hasEnded, type Run } from '../runs/run.ts';
import { ForemanError } from '../shared/errors.ts';
import { renderPush } from './render.ts';
import type { TaskQueue } from './task-queue.ts';
import type { Report } from './types.ts';

export interface PushRequest {
  session_id?: string;
  create_session?: boolean;
  job?: string;
  once?: boolean;
  dry_run?: boolean;
}

const INTRODUCTION =
  'Status reports of queued tasks will arrive in this session. They are for the user to read: reply to each in one short line, and do not act on them.';

const wasLost = (run: Run) => hasEnded(run) && !run.prompts[0]?.sent;

/**
 * The request id makes a repeat after a crash find the first run. Only a run that ended without reaching the session
 * earns a new one. Anyone with a queue token writes these texts, so the session may only read while it answers.
 */
async function deliver(id: string, message: string, session_id: string | undefined, context: DaemonContext) {
  const { services, caller, signal } = context;
  const { runs, store } = services;
  let request_id = `status:${id}`;
  for (let earlier; (earlier = store.byRequest(request_id)) && wasLost(earlier);)
    request_id = `status:${earlier.id}`;
  const quiet = { read_only: true, check: false, review: false, mode: 'followup' } as const;
  const { id: runId } = await runs.send({ ...quiet, message, session_id, request_id }, caller);
  const run = runs.get(runId);
  if (!(await runs.changes.until(() => hasEnded(run), signal))) return undefined;
  if (!wasLost(run)) return run;
  throw new ForemanError(
    'unavailable',
    `A report did not reach the session, and waits for the next push. ${run.ending?.error ?? ''}`,
  );
}

async function chooseSession(request: PushRequest, context: DaemonContext): Promise<string | undefined> {
  if (request.session_id !== undefined || request.dry_run) return request.session_id;
  if (request.create_session)
    return (await deliver(context.callId, INTRODUCTION, undefined, context))?.sessionId;
  const { push, file } = context.services.queues.settings();
  if (push.enabled && push.session) return push.session;
  throw new ForemanError(
    'conflict',
    `Push is ${push.enabled ? 'on, but has no session' : 'off'}. Give --session or --create-session, or set enabled and session under [push] in ${file}.`,
  );
}

/** Runs until the caller leaves, or with `once` or `dry_run` until nothing is waiting. */
export async function pushReports(
  { status, changes }: TaskQueue,
  request: PushRequest,
  context: DaemonContext,
) {
  const { signal } = context;
  const isWanted = ({ state }: Report) => context.services.queues.settings().push.targets.includes(state);
  const session_id = await chooseSession(request, context);
  if (request.dry_run)
    return { session_id, pushed: (await status.unpushed(request.job)).filter(isWanted).map(renderPush) };
  context.report(`pushing to session ${session_id}`);

  const pushed: string[] = [];
  async function pushWaiting(): Promise<true | undefined> {
    for (let reports; (reports = await status.unpushed(request.job)).length > 0;) {
      for (const report of reports) {
        if (isWanted(report)) {
          const line = renderPush(report);
          if (!(await deliver(report.id, line, session_id, context))) return true;
          pushed.push(line);
          context.report(line);
        }
        await status.markPushed(report);
      }
    }
    return request.once || undefined;
  }
  await changes.until(({ kind }) => kind === 'report', pushWaiting, {
    signal,
    waitMs: request.once ? 0 : undefined,
  });
  return { session_id, pushed };
}
