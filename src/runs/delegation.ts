// The run operations as callers see them: each finds its run, acts on it, and describes it.
import type { BatchRequest } from '../operations/batch.ts';
import type { DaemonContext } from '../operations/operation.ts';
import type { SendRequest } from '../operations/send-request.ts';
import { withTimeLimit } from '../shared/changes.ts';
import { ForemanError } from '../shared/errors.ts';
import type { RunStore } from '../store/runs.ts';
import { planAttempts, planBatch, type Plan } from './batch/plan.ts';
import * as control from './control.ts';
import { followSession, type FollowRequest, type SessionReport } from './follow.ts';
import type { GivenAnswer } from './questions.ts';
import { runSummary, type RunResult, type RunSummary } from './result.ts';
import { hasEnded } from './run.ts';
import type { Runs } from './runs.ts';
import { describeRun, recentEvents, untilSettled, waitForRun } from './waiting.ts';

interface Target {
  run_id?: string;
  session_id?: string;
}

interface WaitRequest extends Target, FollowRequest {
  run_ids?: string[];
  follow?: boolean;
  timeout?: number;
  for_person?: boolean;
}

export interface SeveralResults {
  exit_code: number;
  /** Those that have ended, or need a person. */
  ended: RunResult[];
  still_running: string[];
}

export type WaitOutput = RunResult | SeveralResults | SessionReport;

export class Delegation {
  readonly #runs: Runs;
  readonly #store: RunStore;

  constructor(runs: Runs, store: RunStore) {
    this.#runs = runs;
    this.#store = store;
  }

  send(request: SendRequest, wait: boolean, context: DaemonContext): Promise<RunResult> {
    return this.#submit(planAttempts(request), wait, context);
  }

  batch(request: BatchRequest, wait: boolean, context: DaemonContext): Promise<RunResult> {
    return this.#submit(planBatch(request), wait, context);
  }

  async #submit(request: Plan, wait: boolean, context: DaemonContext): Promise<RunResult> {
    const run = await this.#runs.send(
      { ...request, request_id: request.request_id ?? context.callId },
      context.caller,
    );
    if (!wait) return describeRun(run.id, context);
    const result = await waitForRun(run.id, context);
    if (context.signal.reason !== 'interrupt') return result;
    await control.interruptRun(run, context);
    return describeRun(run.id, context);
  }

  wait(request: WaitRequest, outer: DaemonContext): Promise<WaitOutput> {
    // A model that names its own timeout only ends up paying for more requests.
    return withTimeLimit(
      outer.signal,
      outer.caller.face === 'mcp' ? undefined : request.timeout,
      async (signal) => {
        const context = { ...outer, signal };
        const ids = [...new Set([request.run_id ?? [], request.run_ids ?? []].flat())];
        if (ids.length > 0 && request.session_id !== undefined) {
          throw new ForemanError('invalid_input', 'Both a run and a session were named. Give one of them.');
        }
        if (request.session_id !== undefined)
          return this.#waitForSession(request.session_id, request, context);
        if (ids.length > 1 || (request.run_ids?.length && outer.caller.face === 'mcp'))
          return this.#waitForSeveral(ids, request, context);
        const run = this.#runs.find({ run_id: ids[0] }, context.caller);
        const reports = request.cursor ?? request.every_minutes ?? (request.until === 'turn' || undefined);
        if (reports !== undefined) return followSession(run.sessionId, request, context);
        return waitForRun(run.id, context, request.for_person);
      },
    );
  }

  async #waitForSeveral(
    ids: string[],
    { for_person }: WaitRequest,
    context: DaemonContext,
  ): Promise<SeveralResults> {
    const settled = await untilSettled(ids, context, for_person);
    const ended = settled.map((id) => describeRun(id, context));
    const codes = ended.map(({ exit_code }) => exit_code);
    const ranOut = ended.length === 0 && context.caller.face === 'cli';
    return {
      exit_code: ranOut || codes.includes(1) ? 1 : Math.max(0, ...codes),
      ended,
      still_running: ids.filter((id) => !settled.includes(id)),
    };
  }

  async #waitForSession(
    sessionId: string,
    request: WaitRequest,
    context: DaemonContext,
  ): Promise<WaitOutput> {
    if (
      request.follow ||
      request.until === 'turn' ||
      (request.cursor ?? request.every_minutes) !== undefined
    ) {
      return followSession(sessionId, request, context);
    }
    const active = this.#runs.active(sessionId).map(({ run }) => run.id);
    for (const id of active) {
      const result = await waitForRun(id, context, request.for_person);
      if (result.ended_at === null || id === active.at(-1)) return result;
    }
    const [latest] = this.#store.list(1, sessionId);
    const report = await followSession(sessionId, { every_minutes: 0 }, context);
    const endedAt = latest && this.#runs.leaderOf(latest).endedAt;
    const nothingSince =
      latest && !report.busy && report.messages.every(({ time }) => time <= (endedAt ?? 0));
    return nothingSince ? describeRun(latest.id, context) : report;
  }

  async status(
    request: Target & { tail: number; page?: number },
    context: DaemonContext,
  ): Promise<RunResult> {
    const run = this.#runs.find(request, context.caller);
    const leader = this.#runs.leaderOf(run);
    const conductor = this.#runs.conductorOf(leader);
    const asked =
      conductor && leader.stage === 'working' && request.tail > 0
        ? [async () => conductor.host.call('activity', { sessionId: run.sessionId })]
        : [];
    // A host that is restarting has nothing to add.
    const [activity] = await Promise.allSettled(asked.map((ask) => ask()));
    return {
      ...describeRun(run.id, context),
      waiting_on:
        activity?.status === 'fulfilled'
          ? activity.value.activity.filter(({ kind }) => kind !== 'turn')
          : undefined,
      recent_events: recentEvents(leader, request.tail),
      page: request.page,
    };
  }

  list({ session_id, limit }: { session_id?: string; limit: number }): RunSummary[] {
    return this.#store.list(limit, session_id).map((stored) => {
      const run = hasEnded(stored) ? stored : this.#runs.get(stored.id);
      return runSummary(run, this.#runs.leaderOf(run));
    });
  }

  async answer(
    request: Target & { answers: GivenAnswer[]; reason?: string; wait?: boolean },
    context: DaemonContext,
  ) {
    const run = this.#runs.find(request, context.caller);
    const outcome = await control.answer(run, request.answers, request.reason, context);
    const waits = outcome.submitted && (request.wait ?? context.caller.face === 'mcp');
    return { ...(waits ? await waitForRun(run.id, context) : describeRun(run.id, context)), ...outcome };
  }

  decide(
    { run_id, id, allow }: { run_id: string; id: string; allow: boolean },
    context: DaemonContext,
  ): Promise<void> {
    return control.decide(this.#runs.get(run_id), id, allow, context);
  }

  async cancel(target: Target, context: DaemonContext) {
    const { run, ...outcome } = await control.cancel(target, context);
    return { ...outcome, run: run && describeRun(run.id, context) };
  }

  async updateQueued(
    request: { run_id: string; action: 'edit' | 'remove' | 'steer'; message?: string },
    context: DaemonContext,
  ) {
    await control.updateQueued(this.#runs.get(request.run_id), request, context);
    return { ...describeRun(request.run_id, context), action: request.action };
  }

  async resume(request: Target & { wait: boolean }, context: DaemonContext): Promise<RunResult> {
    const run = this.#runs.find(request, context.caller);
    await control.resume(run, context);
    return request.wait ? waitForRun(run.id, context) : describeRun(run.id, context);
  }
}
