// Hands a task to Doubao by typing into its chat.
import { randomBytes } from 'node:crypto';
import type { TaskQueue } from '../queue/task-queue.ts';
import type { Actor, ReportState } from '../queue/types.ts';
import { formatDuration } from '../shared/duration.ts';
import { sendMessage, waitForReply } from './chat.ts';
import { inTurn, withPage } from './connection.ts';
import { passGate, type Gate, type Refusal } from './preflight.ts';
import { claimPrompt, markedTask, statusPrompt } from './prompts.ts';
import { awaitDelivery } from './verification.ts';

const SOURCE = 'doubao-dispatch';

export interface DispatchRequest {
  task: string;
  queue: boolean;
  status: boolean;
  send: boolean;
  timeout: number;
  worker: string;
}

export interface DispatchContext {
  gate: Gate;
  actor: Actor;
  /** How a shell on this machine starts our CLI. */
  command: string;
  anyClientSeen: boolean;
  report: (line: string) => void;
}

export interface Dispatched {
  ok: boolean;
  job: string;
  /** Only a task in the queue can be verified. */
  verdict?: 'VERIFIED' | 'UNVERIFIED';
  taskId?: string;
  /** The queue's result or, without a queue, the reply in the chat. */
  result?: string;
  reason?: string;
  warnings: string[];
}

class Dispatch {
  readonly #job = `DISPATCH-${randomBytes(3).toString('hex')}`;
  readonly #request: DispatchRequest;
  readonly #context: DispatchContext;
  readonly #queue: TaskQueue;
  #taskId?: string;

  constructor(request: DispatchRequest, context: DispatchContext, queue: TaskQueue) {
    this.#request = request;
    this.#context = context;
    this.#queue = queue;
  }

  async start(): Promise<this> {
    const { task, queue, status, send, worker } = this.#request;
    const { gate, command, report } = this.#context;
    const job = this.#job;
    if (queue)
      this.#taskId = (await this.#queue.publish({ task: markedTask(task, job), source: SOURCE, job })).id;
    const prompt = [
      this.#taskId === undefined ? task : claimPrompt(this.#taskId, worker),
      ...(queue || status ? [statusPrompt(job, command)] : []),
    ].join('\n\n');
    if (!send) {
      report(`Nothing was sent. Tell Doubao:\n${prompt}`);
      return this;
    }
    try {
      await withPage(gate.target, (page) => sendMessage(page, prompt));
    } catch (error) {
      if (this.#taskId !== undefined) await this.#queue.cancel(this.#taskId);
      throw error;
    }
    await this.#record('received');
    report(`sent ${job}`);
    return this;
  }

  async finish(): Promise<Dispatched> {
    let outcome: Omit<Dispatched, 'job' | 'warnings'> = { ok: false };
    try {
      outcome = await (this.#taskId === undefined ? this.#awaitReply() : this.#awaitTask(this.#taskId));
      return { ...outcome, job: this.#job, warnings: await this.#warnings() };
    } finally {
      // A job left open would refuse every later dispatch. Both calls leave alone what has already ended.
      if (this.#taskId === undefined) await this.#record(outcome.ok ? 'done' : 'failed', outcome.reason);
      else await this.#queue.cancel(this.#taskId);
    }
  }

  async #awaitTask(taskId: string) {
    const patience = { waitMs: this.#request.timeout, signal: this.#context.gate.signal };
    const { ok, result, reason } = await awaitDelivery(this.#queue, taskId, this.#job, patience);
    return { ok, verdict: ok ? ('VERIFIED' as const) : ('UNVERIFIED' as const), taskId, result, reason };
  }

  async #awaitReply() {
    const { timeout: timeoutMs } = this.#request;
    const { target, signal } = this.#context.gate;
    const result = await withPage(target, (page) => waitForReply(page, { timeoutMs, signal }));
    if (result !== undefined) return { ok: true, result };
    return { ok: false, reason: `Doubao had not finished its reply after ${formatDuration(timeoutMs)}.` };
  }

  async #warnings(): Promise<string[]> {
    const { queue, status } = this.#request;
    const started = (await this.#queue.status.job(this.#job))?.startedAt !== undefined;
    return [
      queue &&
        !this.#context.anyClientSeen &&
        'No MCP client had ever connected: is the connector set up in Doubao?',
      (queue || status) && !started && 'Doubao never reported that it had started.',
    ].filter((warning) => warning !== false);
  }

  #record(state: ReportState, message?: string): Promise<unknown> {
    return this.#queue.status.report({ job: this.#job, state, message, source: SOURCE }, this.#context.actor);
  }
}

export async function dispatch(
  request: DispatchRequest,
  context: DispatchContext,
): Promise<Dispatched | Refusal> {
  const { gate } = context;
  // One turn from the preflight to `received`, so that of two dispatches at once the second finds the first's job.
  const started = await inTurn(gate.target, async () => {
    const refusal = await passGate(gate);
    return refusal ?? new Dispatch(request, context, await gate.openQueue()).start();
  });
  return started instanceof Dispatch ? started.finish() : started;
}
