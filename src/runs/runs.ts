import { EventEmitter } from 'node:events';
import type { ConnectedHost } from '../harness/connected-host.ts';
import type { SessionEvent } from '../harness/host.ts';
import type { Caller } from '../shared/caller.ts';
import { Changes } from '../shared/changes.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { ForemanError, messageOf } from '../shared/errors.ts';
import { admit, type Submission } from './admission.ts';
import { Conductor, type Audience } from './conductor.ts';
import type { RunResources } from './context.ts';
import { taskPrompt } from './messages.ts';
import { hasEnded, type Ending, type Run, type Task } from './run.ts';

const MAX_ACTIVE_RUNS = 500;

const union = (a: string[], b: string[]) => [...new Set([...a, ...b])];

const asksForReview = ({ review, requirements }: Task) => review ?? requirements.length > 0;

/** Every run: the stored ones, and the unfinished ones, which take turns within each session. */
export class Runs {
  /** Announces that some run was created, moved on, used tokens or ended. */
  readonly changes = new Changes();
  /** Emits lines of progress under a run's id. */
  readonly progress = new EventEmitter<Record<string, [line: string]>>().setMaxListeners(0);
  /** Emits a run's live events under its session's id. */
  readonly events = new EventEmitter<Record<string, [SessionEvent]>>().setMaxListeners(0);
  readonly #resources: RunResources;
  /** Oldest first. */
  readonly #active = new Map<string, Conductor>();
  readonly #admitting = new Map<string, Promise<Run>>();
  /** Ended runs that the disk would not take. */
  readonly #unstored = new Map<string, Run>();
  readonly #recovered = new WeakSet<Conductor>();
  readonly #audience: Audience = {
    changed: () => this.changes.announce(),
    progressed: (run, line) => this.progress.emit(run.id, line),
    heard: (run, event) => this.events.emit(run.sessionId, event),
    ended: (conductor) => this.#ended(conductor),
  };
  #stopping: Ending | undefined;

  constructor(resources: RunResources) {
    this.#resources = resources;
  }

  /** Picks up the runs of a daemon that died. */
  recover(): void {
    for (const run of this.#resources.store.unfinished())
      this.#recovered.add(this.#enqueue(run, travellingEnvironment()));
  }

  get isStopping(): boolean {
    return this.#stopping !== undefined;
  }

  get isIdle(): boolean {
    return this.#active.size === 0 && this.#admitting.size === 0;
  }

  /** The unfinished runs, oldest first. The first of a session has its turn. */
  active(sessionId?: string): Conductor[] {
    return [...this.#active.values()].filter(
      ({ run }) => sessionId === undefined || run.sessionId === sessionId,
    );
  }

  conductorOf(run: Run): Conductor | undefined {
    return this.#active.get(run.id);
  }

  /** The current state of a run; an unfinished one is the live object. */
  get(id: string): Run {
    const run = this.#active.get(id)?.run ?? this.#unstored.get(id) ?? this.#resources.store.get(id);
    if (run) return run;
    throw new ForemanError(
      'not_found',
      `There is no run ${id}. List them with "dsh-foreman runs" or dsh_list_runs.`,
    );
  }

  /** The run whose state and result this one has: itself, unless it was steered into another. */
  leaderOf(run: Run): Run {
    return run.joined === undefined ? run : this.get(run.joined);
  }

  /** The named run, else the session's latest, else the caller's latest. */
  find({ run_id, session_id }: { run_id?: string; session_id?: string }, caller: Caller): Run {
    const { store } = this.#resources;
    const id =
      run_id ?? (session_id === undefined ? store.latestOf(caller.id) : store.list(1, session_id)[0])?.id;
    if (id === undefined) {
      const whose =
        session_id === undefined ? 'You have sent no run from here' : `Session ${session_id} has no run`;
      throw new ForemanError(
        'not_found',
        `${whose}. Give a run id: list them with "dsh-foreman runs" or dsh_list_runs.`,
      );
    }
    const run = this.get(id);
    const conductor = this.#active.get(run.joined ?? id);
    // The environment of a recovered run died with the old daemon.
    if (conductor && this.#recovered.has(conductor) && run.callerId === caller.id && !caller.confined)
      conductor.env = caller.env;
    return run;
  }

  /** Resolves once the run is stored. A request id that was seen before gives that first run. */
  async send(request: Submission, caller: Caller): Promise<Run> {
    const { request_id: requestId } = request;
    const earlier = this.#resources.store.byRequest(requestId);
    if (earlier) return this.find({ run_id: earlier.id }, caller);
    const admission =
      this.#admitting.get(requestId) ??
      this.#admit(request, caller).finally(() => {
        this.#admitting.delete(requestId);
        this.changes.announce();
      });
    this.#admitting.set(requestId, admission);
    return admission;
  }

  async #admit(request: Submission, caller: Caller): Promise<Run> {
    if (this.#active.size + this.#admitting.size >= MAX_ACTIVE_RUNS) {
      throw new ForemanError(
        'conflict',
        `${MAX_ACTIVE_RUNS} runs are unfinished, which is the limit. Wait for some, or cancel them.`,
      );
    }
    // A batch is merged here, and passes the queue on to its tasks.
    if (request.queue !== undefined && !request.batch) {
      const { admitRemote } = await import('../queue/fleet/remote-run.ts');
      const run = await admitRemote(request, request.queue, caller, this.#resources);
      this.#resources.store.save(run);
      this.#enqueue(run, caller.env);
      return run;
    }
    const { run, host, switchTo } = await admit(request, caller, this.#resources);
    if (run.batch) run.batch.model = switchTo;
    else
      run.prompts = [{ ...taskPrompt(run.task, run.sender), steer: run.mode === 'steer', model: switchTo }];
    const [leader] = this.active(run.sessionId);
    let conductor: Conductor | undefined;
    try {
      if (run.mode === 'steer' && leader?.isJoinable) {
        this.join(run, leader);
      } else {
        this.#resources.store.save(run);
        conductor = this.#enqueue(run, caller.env, host);
      }
    } finally {
      if (!conductor) this.#resources.hosts.release(host);
    }
    return run;
  }

  /** Makes a run part of the one that has the session, with one snapshot, one set of checks and one result. */
  join(run: Run, leader: Conductor): void {
    if (run.task.readOnly && !leader.run.task.readOnly) {
      throw new ForemanError(
        'conflict',
        `A read-only message cannot steer ${leader.run.id}, which may write. Send it as a followup.`,
      );
    }
    if (leader.run.batch) {
      throw new ForemanError(
        'conflict',
        `${leader.run.id} is a batch. Steer one of its tasks by the session_id that its status shows.`,
      );
    }
    const { task, prompts } = leader.run;
    const merged = {
      task: {
        ...task,
        message: `${task.message}\n\n${run.task.message}`,
        checks: union(task.checks, run.task.checks),
        requirements: union(task.requirements, run.task.requirements),
        review: asksForReview(run.task) ? true : task.review,
        scope: task.scope && union(task.scope, run.task.scope ?? []),
      },
      prompts: [...prompts, ...run.prompts.map((prompt) => ({ ...prompt, steer: true }))],
    };
    const joined = { mode: 'steer', joined: leader.run.id, prompts: [] } satisfies Partial<Run>;
    this.#resources.store.save({ ...run, ...joined }, { ...leader.run, ...merged });
    Object.assign(run, joined);
    Object.assign(task, merged.task);
    prompts.push(...merged.prompts.slice(prompts.length));
    // The task is another now, so the last review cannot stand even if nothing changes.
    if (leader.run.openSpan) leader.run.openSpan.repair = false;
    this.#active.get(run.id)?.abandon();
    this.#active.delete(run.id);
    leader.changes.announce();
    leader.deliver().catch(() => {
      // The prompt is still owed, and the leader's own next delivery reports the cause.
    });
    this.changes.announce();
  }

  /** Takes up an ended run again, in the same session. */
  reopen(run: Run, caller: Caller, host?: ConnectedHost): void {
    this.#resources.store.save(run);
    this.#unstored.delete(run.id);
    this.#enqueue(run, caller.env, host);
  }

  #enqueue(run: Run, env: Record<string, string>, host?: ConnectedHost): Conductor {
    const conductor = new Conductor(run, env, { ...this.#resources, runs: this }, this.#audience, host);
    this.#active.set(run.id, conductor);
    if (this.#stopping) conductor.stop(this.#stopping);
    this.active(run.sessionId)[0]?.start();
    this.changes.announce();
    return conductor;
  }

  #ended({ run }: Conductor): void {
    try {
      this.#resources.store.save(run);
    } catch (error) {
      const cause = `The result could not be stored (${messageOf(error)}). Free some disk space, then resume the run.`;
      Object.assign(run, {
        state: 'failed',
        ending: { state: 'failed', reason: 'runtime_error', error: cause },
      });
      this.#unstored.set(run.id, run);
    }
    this.#active.delete(run.id);
    this.active(run.sessionId)[0]?.start();
    this.changes.announce();
  }

  /** Stops runs, and resolves when each has ended with its evidence. */
  async stop(conductors: Conductor[], ending: Ending): Promise<void> {
    // Last first, so that none gets its turn in between.
    for (const conductor of conductors.toReversed()) conductor.stop(ending);
    await this.changes.until(() => conductors.every(({ run }) => hasEnded(run)));
  }

  async shutDown(): Promise<void> {
    this.#stopping = {
      state: 'interrupted',
      reason: 'interrupted',
      error: 'The daemon was stopped. Continue with "dsh-foreman resume".',
    };
    await this.stop(this.active(), this.#stopping);
    await this.changes.until(() => this.isIdle);
  }
}
