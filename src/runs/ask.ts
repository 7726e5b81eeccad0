import type { AskRequest } from '../operations/ask.ts';
import type { DaemonContext } from '../operations/operation.ts';
import { withTimeLimit } from '../shared/changes.ts';
import { MINUTE, parseDuration } from '../shared/duration.ts';
import { codeOf, ForemanError } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import { callerPath } from './folders.ts';
import { recentEvents, waitForRun } from './waiting.ts';

const REQUEST_PREFIX = 'ask:';
const RUNS_SEARCHED = 200;

function defaultTimeout({ DSH_ASK_TIMEOUT_MS: setting }: Environment): number {
  const ms = setting === undefined ? 15 * MINUTE : parseDuration(setting, 'ms');
  if (ms !== undefined && ms < 2 ** 31) return ms;
  throw new ForemanError(
    'invalid_input',
    `DSH_ASK_TIMEOUT_MS is "${setting}". Write it like 900000 or 15m, at most 24d.`,
  );
}

async function start(request: AskRequest, { services: { runs, store }, caller, callId }: DaemonContext) {
  const {
    task: message,
    cwd,
    timeoutMs: timeout = defaultTimeout(caller.env),
    sessionId,
    newSession,
  } = request;
  const plain = {
    check: false,
    review: false,
    mode: 'followup',
    request_id: REQUEST_PREFIX + callId,
  } as const;
  const sendTo = (session_id?: string) => runs.send({ ...plain, message, cwd, timeout, session_id }, caller);
  if (newSession && sessionId)
    throw new ForemanError('invalid_input', 'Give sessionId or newSession, not both.');
  if (newSession || sessionId) return sendTo(sessionId);

  const folder = callerPath(cwd ?? '.', caller);
  const last = store
    .list(RUNS_SEARCHED)
    .find((run) => run.cwd === folder && run.requestId.startsWith(REQUEST_PREFIX));
  try {
    return await sendTo(last?.sessionId);
  } catch (error) {
    // The caller never named that session, so one that has been archived or deleted is no fault of theirs.
    if (last && ['not_found', 'conflict'].includes(codeOf(error) ?? '')) return sendTo();
    throw error;
  }
}

export async function ask(request: AskRequest, context: DaemonContext) {
  const { id } = await start(request, context);
  const waitMs = request.waitMs === undefined ? undefined : Math.max(1, request.waitMs);
  const result = await withTimeLimit(context.signal, waitMs, (signal) =>
    waitForRun(id, { ...context, signal }),
  );
  const run = context.services.runs.get(id);
  return {
    ...result,
    tool_calls: run.transcript.toolCalls ?? 0,
    recent_events: request.includeEvents ? recentEvents(run, Infinity) : result.recent_events,
  };
}
