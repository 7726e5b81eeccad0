// One ACP prompt is one run, or the answer to the question that a run is waiting on.
import {
  methods,
  RequestError,
  type AgentContext,
  type PromptResponse,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
import { approvalQuestion, type Approval } from '../operations/approval.ts';
import { answer, cancel, decide } from '../operations/control.ts';
import { streamSession } from '../operations/conversation.ts';
import { send, status, wait } from '../operations/delegate.ts';
import { sessionActivity } from '../operations/harness.ts';
import type { LocalContext } from '../operations/operation.ts';
import { renderRun } from '../operations/render/run.ts';
import type { RunResult } from '../runs/result.ts';
import { chunk, questionText, updatesFor } from './updates.ts';

export interface Turn {
  sessionId: string;
  cwd: string;
  message: string;
  /** Whether to run checks and the review. */
  verifies: boolean;
  call: LocalContext['call'];
  client: AgentContext;
  cancelled: AbortSignal;
}

const openQuestion = ({ question }: RunResult) => question?.questions.find(({ answered }) => !answered);

const show = ({ client, sessionId }: Turn, update: SessionUpdate) =>
  client.notify(methods.client.session.update, { sessionId, update });

/** Returns the prompt's run, and any earlier one that holds it up by waiting for a permission. */
async function begin({ call, sessionId, message, verifies }: Turn): Promise<{ own: string; ahead?: string }> {
  const { bridge_runs: runs } = await call(sessionActivity, { session_id: sessionId });
  const run_id = runs.find(({ state }) => state === 'waiting')?.run_id;
  const question = run_id && openQuestion(await call(status, { run_id, tail: 0 }));
  if (run_id && question) {
    await call(answer, { run_id, answers: [{ id: question.id, text: message }] });
    return { own: run_id };
  }
  const unverified = verifies ? {} : { check: false, review: false };
  const sent = await call(send, {
    session_id: sessionId,
    message,
    mode: 'followup',
    wait: false,
    ...unverified,
  });
  return { own: (sent as RunResult).run_id, ahead: run_id };
}

/** Passes on the client's decision. No answer, or any but the one option that allows, denies. */
async function askPermission(
  { client, call, sessionId }: Turn,
  approval: Approval,
  signal: AbortSignal,
): Promise<void> {
  const response = await client
    .request(
      methods.client.session.requestPermission,
      {
        sessionId,
        // Never `read`, which clients approve unasked.
        toolCall: {
          toolCallId: approval.id,
          kind: 'execute',
          status: 'pending',
          title: approvalQuestion(approval),
        },
        options: [
          { optionId: 'allow', name: 'Allow once', kind: 'allow_once' },
          { optionId: 'deny', name: 'Deny', kind: 'reject_once' },
        ],
      },
      { cancellationSignal: signal },
    )
    .catch(() => undefined);
  if (signal.aborted) return;
  const allow = response?.outcome.outcome === 'selected' && response.outcome.optionId === 'allow';
  await call(decide, { run_id: approval.run_id, id: approval.id, allow });
}

/** Resolves when the run has ended or asks a question. */
async function attend(turn: Turn, run_id: string): Promise<RunResult> {
  const waitOn = async (for_person: boolean) => (await turn.call(wait, { run_id, for_person })) as RunResult;
  let result = await waitOn(false);
  while (result.approval) {
    const settled = new AbortController();
    const next = waitOn(true);
    // A person may decide in Harness's window first.
    void Promise.allSettled([askPermission(turn, result.approval, settled.signal)]);
    result = await next.finally(() => settled.abort());
  }
  return result;
}

async function conclude(turn: Turn, result: RunResult): Promise<PromptResponse> {
  if (turn.cancelled.aborted || result.state === 'cancelled') return { stopReason: 'cancelled' };
  if (result.turn_end === 'max-tokens') return { stopReason: 'max_tokens' };
  if (result.error !== null) throw RequestError.internalError({ run_id: result.run_id }, result.error);
  const question = openQuestion(result);
  const { changes, checks } = result.evidence;
  const wasMeasured = [changes.created, changes.modified, changes.deleted, changes.renamed, checks].some(
    (list) => list.length > 0,
  );
  // The worker's own words have been streamed already.
  const closing = question
    ? questionText(question)
    : wasMeasured && `---\n${renderRun({ ...result, text: '', final_text: '' })}`;
  if (closing) await show(turn, chunk('agent_message', `\n\n${closing}`));
  return {
    stopReason: 'end_turn',
    _meta: { 'dsh-foreman': { run_id: result.run_id, verdict: result.verdict } },
  };
}

export async function prompt(turn: Turn): Promise<PromptResponse> {
  const { call, sessionId, cancelled } = turn;
  const over = new AbortController();
  const listening = Promise.withResolvers<void>();
  const toUpdate = updatesFor(sessionId, turn.cwd);
  const report = (line: string) => {
    const update = line === '' ? listening.resolve() : toUpdate(JSON.parse(line));
    if (update) void Promise.allSettled([show(turn, update)]);
  };
  const stream = call(streamSession, { session_id: sessionId }, { signal: over.signal, report });
  try {
    await Promise.race([listening.promise, stream]);
    const { own, ahead } = await begin(turn);
    const runs = [ahead ?? [], own].flat();
    const stop = () => void Promise.allSettled(runs.map((run_id) => call(cancel, { run_id })));
    if (cancelled.aborted) stop();
    cancelled.addEventListener('abort', stop, { signal: over.signal });
    const earlier = ahead === undefined ? undefined : await attend(turn, ahead);
    return await conclude(turn, earlier?.question ? earlier : await attend(turn, own));
  } finally {
    over.abort();
  }
}
