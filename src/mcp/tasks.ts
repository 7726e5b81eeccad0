import type { InputResponses } from '@modelcontextprotocol/server';
import type { CreateTaskParams, DetailedTask, Task, TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { approvalIn } from '../operations/approval.ts';
import { cancel } from '../operations/control.ts';
import { status, wait } from '../operations/delegate.ts';
import type { RunResult } from '../runs/result.ts';
import { SECOND } from '../shared/duration.ts';
import { codeOf } from '../shared/errors.ts';
import { approvalForm, passOnDecision } from './approvals.ts';
import { toolResult, type Invoke } from './results.ts';

const POLL_INTERVAL_MS = SECOND / 2;

const taskOf = (run: RunResult) => ({
  taskId: run.run_id,
  createdAt: run.started_at ?? new Date().toISOString(),
  lastUpdatedAt: run.ended_at ?? new Date().toISOString(),
  ttlMs: null,
  pollIntervalMs: POLL_INTERVAL_MS,
});

/** An MCP task is a view of the run with the same id, so it outlives this process as the run does. */
export class RunTasks implements TaskStore {
  readonly #invoke: Invoke;
  /** Approvals whose form came back undecided. The model is then told, and a person can still decide in Harness. */
  readonly #dismissed = new Set<string>();

  constructor(invoke: Invoke) {
    this.#invoke = invoke;
  }

  async create({ context }: CreateTaskParams): Promise<Task> {
    return { ...taskOf(context?.run as RunResult), status: 'working' };
  }

  async #find(taskId: string): Promise<RunResult | undefined> {
    try {
      return await this.#invoke(status, { run_id: taskId, tail: 1 });
    } catch (error) {
      if (codeOf(error) === 'not_found') return undefined;
      throw error;
    }
  }

  async get(taskId: string): Promise<DetailedTask | undefined> {
    const run = await this.#find(taskId);
    if (!run) return undefined;
    const approval = approvalIn(run);
    if (approval && !this.#dismissed.has(approval.id)) {
      return {
        ...taskOf(run),
        status: 'input_required',
        inputRequests: approvalForm(approval),
      } as DetailedTask;
    }
    // A question ends the task: `input_required` would go to the user, and the main agent should see it first.
    if (run.ended_at !== null || run.needs_input) {
      return {
        ...taskOf(run),
        status: 'completed',
        result: toolResult(wait, { ...run, recent_events: undefined }),
      };
    }
    return { ...taskOf(run), status: 'working', statusMessage: run.recent_events?.[0]?.text ?? run.state };
  }

  async update(taskId: string, responses: InputResponses): Promise<boolean> {
    const decision = await passOnDecision(responses, this.#invoke);
    if (decision && decision.allow === undefined) this.#dismissed.add(decision.id);
    return (await this.#find(taskId)) !== undefined;
  }

  async cancel(taskId: string): Promise<boolean> {
    if (!(await this.#find(taskId))) return false;
    await this.#invoke(cancel, { run_id: taskId });
    return true;
  }
}
