import type { Caller } from '../../shared/caller.ts';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { clip, oneLine } from '../../shared/text.ts';
import type { RunContext } from '../context.ts';
import { canResume, resume } from '../control.ts';
import { overBudget } from '../limits.ts';
import { allChanges, hasEnded, projectOf, type Ending, type Run, sumTokens } from '../run.ts';
import { verdictOf } from '../verdict.ts';
import {
  type Batch,
  type BatchTask,
  checkName,
  statusesOf,
  type TaskProgress,
  type TaskStatus,
} from './batch.ts';

function progressOf(run: Run): TaskProgress {
  const { verdict, reasons = [] } = hasEnded(run) ? verdictOf(run) : {};
  const failing = run.evidence.checks.find(({ passed }) => !passed)?.command;
  const problem = run.ending?.error ?? reasons.join(', ') + (failing ? `: ${failing}` : '');
  return {
    sessionId: run.sessionId,
    state: run.state,
    verdict,
    problem: clip(oneLine(problem), 300) || undefined,
    model: run.model.model,
    files: allChanges(run).length,
    openFlags: run.evidence.flags.filter(({ closed }) => closed === undefined).length,
    unpassed: run.evidence.checks.filter(({ passed }) => !passed).map(checkName),
    tokens: sumTokens(Object.values(run.transcript.tokensByModel)),
  };
}

const requestIdOf = (run: Run, task: BatchTask) => `${run.id}/${task.id}`;

const OUTDONE: Ending = {
  state: 'cancelled',
  reason: 'cancelled',
  error: 'Another attempt was verified first.',
};

/** Stops those of a batch's tasks that are still running, and notes how each ended. */
export async function stopTasks(
  { run, runs, store }: RunContext,
  batch: Batch,
  ending: Ending,
): Promise<void> {
  await runs.stop(
    runs.active().filter((other) => other.run.parent === run.id),
    ending.state === 'completed' ? OUTDONE : { ...ending, error: `Its batch ${run.id} ended first.` },
  );
  batch.asking = undefined;
  for (const task of batch.tasks) {
    const own = store.byRequest(requestIdOf(run, task));
    if (own) Object.assign(task, { runId: own.id, progress: progressOf(own) });
  }
}

/** While it is at work, starts each task of a batch when its turn comes, and shows their questions as the batch's. */
export class Crew {
  readonly #context: RunContext;
  readonly #batch: Batch;
  /** The tasks' runs, so that ended ones are not read from disk at every event. */
  readonly #runs = new Map<BatchTask, Run>();
  readonly #starting = new Map<BatchTask, Promise<void>>();
  readonly #leaving: (() => void)[] = [];
  #dismissed = false;
  #failure: unknown;

  constructor(context: RunContext, batch: Batch) {
    this.#context = context;
    this.#batch = batch;
  }

  /** Goes on from wherever an earlier daemon, or the batch before it was resumed, left the tasks. */
  async begin(): Promise<void> {
    const { run, runs, store } = this.#context;
    for (const task of this.#batch.tasks) {
      const stored = store.byRequest(requestIdOf(run, task));
      if (!stored) {
        task.error = undefined;
        continue;
      }
      const endedBeforeResume = (stored.endedAt ?? Infinity) <= run.clockFrom;
      if (endedBeforeResume && canResume(stored))
        await resume(stored, { services: this.#context, caller: this.#caller });
      this.#follow(task, runs.get(stored.id));
    }
    this.#leaving.push(runs.changes.subscribe(() => this.#update()));
    this.#update();
  }

  /** The tasks keep running: they outlive the loss of the batch's own host. */
  async dismiss(): Promise<void> {
    this.#dismissed = true;
    await Promise.all(this.#starting.values());
    for (const leave of this.#leaving) leave();
  }

  runOf(task: BatchTask): Run | undefined {
    return this.#runs.get(task);
  }

  tasksThat(status: TaskStatus): BatchTask[] {
    const statuses = statusesOf(this.#batch);
    return this.#batch.tasks.filter(({ id }) => statuses.get(id) === status);
  }

  /** The first task that `isWanted`, or undefined once no more will end. An ending means that Harness went away. */
  async next(isWanted: (task: BatchTask) => boolean): Promise<{ task?: BatchTask; ending?: Ending }> {
    const { run, runs, signal } = this.#context;
    const wanted = () => this.tasksThat('finished').find(isWanted);
    const interrupted = () => this.#batch.tasks.find(({ progress }) => progress?.state === 'interrupted');
    const isOver = () => this.tasksThat('running').length + this.tasksThat('pending').length === 0;
    this.#update();
    await runs.changes.until(() => Boolean(this.#failure ?? interrupted() ?? wanted() ?? isOver()), signal);
    signal.throwIfAborted();
    if (this.#failure) throw this.#failure;
    const lost = interrupted();
    if (!lost) return { task: wanted() };
    const error = `Task ${lost.id} was interrupted. Continue with "dsh-foreman resume ${run.id}" or dsh_resume.`;
    return { ending: { state: 'interrupted', reason: 'interrupted', error } };
  }

  get #caller(): Caller {
    const { run, env } = this.#context;
    // An id of its own, so that the caller's "latest run" stays the batch.
    return { face: 'cli', id: run.id, sender: run.sender, folder: projectOf(run), env, depth: run.depth };
  }

  #follow(task: BatchTask, own: Run): void {
    const { runs } = this.#context;
    const report = (line: string) => this.#context.report(`[${task.id}] ${line}`);
    runs.progress.on(own.id, report);
    this.#leaving.push(() => runs.progress.off(own.id, report));
    this.#runs.set(task, own);
    Object.assign(task, { runId: own.id, progress: progressOf(own) });
  }

  #update(): void {
    const { run, runs, env, tally } = this.#context;
    for (const [task, own] of this.#runs) {
      if (task.progress?.verdict) continue;
      task.progress = progressOf(own);
      if (task.progress.verdict) this.#context.report(`[${task.id}] ${task.progress.verdict}`);
      // After a crash the batch gets its caller's environment back, and passes it on.
      const conductor = runs.conductorOf(own);
      if (conductor) conductor.env = env;
    }
    const overrun = overBudget(run, tally);
    if (overrun) runs.conductorOf(run)?.stop(overrun);
    this.#startWhatCan();
    this.#showAsk();
  }

  #startWhatCan(): void {
    if (this.#dismissed || this.#failure || this.#context.signal.aborted) return;
    const merged = new Set(this.tasksThat('merged').map(({ id }) => id));
    const room = this.#batch.parallel - this.tasksThat('running').length - this.#starting.size;
    const ready = this.tasksThat('pending').filter(
      (task) => !this.#starting.has(task) && task.after.every((id) => merged.has(id)),
    );
    for (const task of ready.slice(0, Math.max(0, room))) {
      // Deferred, since a start announces changes, which lead back here.
      this.#starting.set(
        task,
        Promise.resolve().then(() => this.#start(task)),
      );
    }
  }

  async #start(task: BatchTask): Promise<void> {
    const { run, runs } = this.#context;
    const { start, latest, title } = this.#batch;
    try {
      const request = {
        ...task.request,
        cwd: projectOf(run),
        // The batch may be read-only because its caller is.
        read_only: run.task.readOnly || undefined,
        title: `${title}: ${task.id}`,
        request_id: requestIdOf(run, task),
        partOf: { runId: run.id, source: task.after.length > 0 ? latest : start },
      };
      this.#follow(task, await runs.send(request, this.#caller));
    } catch (error) {
      if (codeOf(error) === 'disconnected') this.#failure = error;
      else task.error = messageOf(error);
    }
    this.#starting.delete(task);
    runs.changes.announce();
  }

  #showAsk(): void {
    const { run, runs } = this.#context;
    const batch = this.#batch;
    // The worker on the merged whole has a question of its own.
    if (run.ask && run.ask.id !== batch.asking?.askId) return void (batch.asking = undefined);
    const asking = [...this.#runs].filter(([, own]) => own.ask);
    const [task, own] = asking.find(([, { ask }]) => ask?.id === run.ask?.id) ?? asking[0] ?? [];
    if (own) run.heldAnswers = own.heldAnswers;
    if (own?.ask?.id === run.ask?.id) return;
    run.ask = own?.ask;
    run.state = run.ask ? 'waiting' : 'running';
    batch.asking = task && run.ask && { task: task.id, askId: run.ask.id };
    runs.changes.announce();
  }
}
