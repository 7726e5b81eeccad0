import { createHash, randomBytes, randomInt } from 'node:crypto';
import { DAY } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { clip, oneLine } from '../shared/text.ts';
import { Changes, OUTAGE_RETRY_MS, type Patience } from './changes.ts';
import { records, type Engine, type Transaction } from './engine.ts';
import * as leases from './leases.ts';
import {
  DEFAULT_LEASE_MS,
  DEFAULT_MAX_ATTEMPTS,
  DEFAULT_QUEUE,
  PREVIEW_CHARS,
  RETENTION_MS,
} from './limits.ts';
import { StatusBoard } from './status-board.ts';
import type { ReportRules } from './status-rules.ts';
import * as rows from './task-rows.ts';
import type { Actor, Change, Claim, NewTask, Outcome, Task, TaskDetail, TaskState } from './types.ts';

export interface ClaimRequest extends Patience {
  holder: string;
  worker: string;
  queue?: string;
  leaseMs?: number;
  /** Claims runs on these repositories, in place of ordinary tasks. */
  repositories?: string[];
}

interface ListRequest {
  state?: TaskState;
  queue?: string;
  limit: number;
  /** False leaves out the runs that are meant for workers. */
  runs?: boolean;
}

const ID_SUFFIXES = 16 ** 6;
let idSuffix = randomInt(ID_SUFFIXES);

/** Counting from a random start keeps the ids of one millisecond apart better than chance does. */
function newTaskId(now: number): string {
  idSuffix = (idSuffix + 1) % ID_SUFFIXES;
  return `t-${now.toString(36)}-${idSuffix.toString(16).padStart(6, '0')}`;
}

/** A queue of leased tasks. It behaves the same on every engine. */
export class TaskQueue {
  readonly engine: Engine;
  readonly changes: Changes;
  readonly status: StatusBoard;
  #alarm?: { at: number; timer: NodeJS.Timeout };
  #prunedAt = -Infinity;
  #closed = false;

  /** `location` is a file, or else a `postgres://` URL. */
  static async open(
    location: { file: string } | { url: string },
    rules: () => ReportRules,
  ): Promise<TaskQueue> {
    const changes = new Changes();
    const engine =
      'url' in location
        ? await (await import('./postgres.ts')).openPostgres(location.url, changes.emit)
        : (await import('./sqlite.ts')).openSqlite(location.file, changes.emit);
    return new TaskQueue(engine, changes, rules);
  }

  private constructor(engine: Engine, changes: Changes, rules: () => ReportRules) {
    this.engine = engine;
    this.changes = changes;
    this.status = new StatusBoard(engine, rules);
    changes.listen((change) => {
      if (change.kind === 'resync') this.#sweepIn(0);
      if (change.kind === 'task' && change.leaseMs !== undefined) this.#sweepIn(change.leaseMs);
    });
    this.#sweepIn(0);
  }

  /** `repeated` says that the key had been used, and that this is the task first published with it. */
  publish(request: NewTask): Promise<Task & { repeated: boolean }> {
    const {
      task: text,
      queue = DEFAULT_QUEUE,
      maxAttempts = DEFAULT_MAX_ATTEMPTS,
      source,
      repository,
    } = request;
    const key = request.key && createHash('sha256').update(`${queue} ${request.key}`).digest('base64url');
    return this.engine.transaction(async (tx) => {
      const first = key && (await publishedWith(tx, key, request));
      if (first) return { ...leases.publicView(first), repeated: true };
      if (request.job !== undefined) await assertJobUnused(tx, request.job);
      const id = newTaskId(tx.now);
      const task: leases.StoredTask = {
        id,
        queue,
        state: 'pending',
        preview: clip(oneLine(text.trimStart().slice(0, 10 * PREVIEW_CHARS)), PREVIEW_CHARS),
        source,
        job: request.job ?? id,
        repository,
        publishedAt: tx.now,
        attempts: 0,
        maxAttempts,
        formerHolders: [],
      };
      await rows.insertTask(tx, task, key, { task: text, order: request.order });
      return { ...leases.publicView(task), repeated: false };
    });
  }

  /** The oldest waiting task, or undefined if none came in time. It does not wait unless asked to. */
  async claim(request: ClaimRequest): Promise<Claim | undefined> {
    const { queue = DEFAULT_QUEUE, repositories = [undefined], waitMs = 0, signal, report } = request;
    const lanes = repositories.map((repository) => leases.laneOf({ queue, repository }));
    const matters = (change: Change) =>
      change.kind === 'task' && change.state === 'pending' && lanes.includes(change.lane);
    const claim = await this.changes.until(matters, () => this.#claimNow(lanes, request), {
      waitMs,
      signal,
      report,
    });
    // A caller whose time is up still gets its answer; one that has left never will.
    if (!claim || !signal?.aborted || signal.reason === 'timeout') return claim;
    await this.release(claim.id, { holder: request.holder, lease: claim.lease });
    return undefined;
  }

  async renew(id: string, actor: Actor): Promise<void> {
    await this.#change(id, (tx, task) => {
      leases.assertHolds(task, actor);
      return rows.saveTask(tx, leases.renewed(task, tx.now), { quietly: true });
    });
  }

  /** Hands a task back unfinished, without using up one of its attempts. */
  release(id: string, actor: Actor): Promise<Task> {
    return this.#change(id, (tx, task) => {
      leases.assertHolds(task, actor);
      return rows.offerAgain(tx, { ...task, attempts: task.attempts - 1 });
    });
  }

  /** The first accepted result stands. `repeated` says that there already was one. */
  complete(id: string, actor: Actor, outcome: Outcome): Promise<Task & { repeated: boolean }> {
    return this.engine.transaction(async (tx) => {
      const task = await rows.lockTask(tx, id);
      leases.assertMayComplete(task, actor);
      const repeated = task.state === 'done';
      return { ...leases.publicView(repeated ? task : await rows.endTask(tx, task, outcome)), repeated };
    });
  }

  /** Ends a task whoever holds it. One that is already done stays as it is. */
  cancel(id: string): Promise<Task> {
    return this.#change(id, async (tx, task) =>
      task.state === 'done'
        ? task
        : rows.endTask(
            tx,
            { ...leases.unclaimed(task), reason: 'cancelled' },
            { status: 'error', result: 'Cancelled.' },
          ),
    );
  }

  get(id: string): Promise<TaskDetail> {
    return this.engine.transaction(async (tx) => rows.withTexts(tx, await rows.lockTask(tx, id)));
  }

  attachment(id: string, kind: 'order' | 'delivery'): Promise<string | undefined> {
    return this.engine.transaction((tx) => rows.readText(tx, id, kind));
  }

  /** The task once it is done, or as it stands when patience runs out. */
  async wait(id: string, patience: Patience = {}): Promise<TaskDetail> {
    const whenDone = async () => {
      const task = await this.get(id);
      return task.state === 'done' ? task : undefined;
    };
    const matters = (change: Change) => change.kind === 'task' && change.id === id && change.state === 'done';
    return (await this.changes.until(matters, whenDone, patience)) ?? this.get(id);
  }

  /** The latest `limit` tasks that match, oldest first. */
  async list({ state, queue, limit, runs = true }: ListRequest): Promise<Task[]> {
    await this.#sweep();
    const filters = Object.entries({ state, queue }).filter((entry): entry is [string, string] => !!entry[1]);
    const where = filters.map(([column], index) => `AND ${column} = $${index + 2}`).join(' ');
    const sql = `SELECT record FROM tasks WHERE ${runs ? 'true' : 'lane = queue'} ${where} ORDER BY seq DESC LIMIT $1`;
    const tasks = await this.engine.transaction((tx) =>
      records<leases.StoredTask>(tx, sql, limit, ...filters.map(([, value]) => value)),
    );
    return tasks.reverse().map(leases.publicView);
  }

  async counts(): Promise<Record<TaskState, number>> {
    await this.#sweep();
    const found = await this.engine.transaction((tx) =>
      tx.query<{ state: TaskState; n: number }>(
        'SELECT state, CAST(count(*) AS INTEGER) AS n FROM tasks GROUP BY state',
      ),
    );
    return {
      pending: 0,
      claimed: 0,
      done: 0,
      ...Object.fromEntries(found.map(({ state, n }) => [state, n])),
    };
  }

  close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#alarm?.timer);
    return this.engine.close();
  }

  #change(
    id: string,
    change: (tx: Transaction, task: leases.StoredTask) => Promise<leases.StoredTask>,
  ): Promise<Task> {
    return this.engine.transaction(async (tx) =>
      leases.publicView(await change(tx, await rows.lockTask(tx, id))),
    );
  }

  async #claimNow(lanes: string[], { holder, worker, leaseMs = DEFAULT_LEASE_MS }: ClaimRequest) {
    // Starting at any lane keeps a busy one from starving the others.
    const start = randomInt(lanes.length);
    await this.#sweep();
    return this.engine.transaction(async (tx): Promise<Claim | undefined> => {
      for (const lane of [...lanes.slice(start), ...lanes.slice(0, start)]) {
        const waiting = await rows.takeTask(tx, lane);
        if (!waiting) continue;
        const hold = { lease: randomBytes(12).toString('hex'), holder, leaseMs };
        const task = await rows.saveTask(tx, leases.claimed(waiting, hold, worker, tx.now));
        return { ...(await rows.withTexts(tx, task)), lease: hold.lease };
      }
      return undefined;
    });
  }

  /** Settles lapsed leases, and sets the alarm for the next one. */
  async #sweep(): Promise<void> {
    for (;;) {
      const nextInMs = await this.engine.transaction(async (tx) => {
        if (tx.now - this.#prunedAt > DAY) await this.#prune(tx);
        const [next] = await tx.query<{ id: string; lease_until: number }>(
          'SELECT id, lease_until FROM tasks WHERE lease_until IS NOT NULL ORDER BY lease_until LIMIT 1',
        );
        if (next && next.lease_until <= tx.now) await rows.lockTask(tx, next.id);
        return next ? next.lease_until - tx.now : DAY;
      });
      if (nextInMs > 0) return this.#sweepIn(nextInMs);
    }
  }

  async #prune(tx: Transaction): Promise<void> {
    await tx.query('DELETE FROM tasks WHERE completed_at < $1', tx.now - RETENTION_MS);
    await tx.query('DELETE FROM jobs WHERE last_at < $1', tx.now - RETENTION_MS);
    this.#prunedAt = tx.now;
  }

  #sweepIn(delayMs: number): void {
    const at = performance.now() + delayMs;
    if (this.#closed || (this.#alarm && this.#alarm.at <= at)) return;
    clearTimeout(this.#alarm?.timer);
    const ring = () => {
      this.#alarm = undefined;
      this.#sweep().catch(() => this.#sweepIn(OUTAGE_RETRY_MS));
    };
    this.#alarm = { at, timer: setTimeout(ring, delayMs).unref() };
  }
}

async function publishedWith(tx: Transaction, key: string, request: NewTask) {
  await tx.lock(key);
  const [task] = await records<leases.StoredTask>(tx, 'SELECT record FROM tasks WHERE key = $1', key);
  if (!task) return undefined;
  if (task.repository === request.repository && (await rows.readText(tx, task.id, 'task')) === request.task)
    return task;
  throw new ForemanError(
    'conflict',
    `The key "${request.key}" belongs to task ${task.id}, whose text is different. Use a new key for a new task.`,
  );
}

async function assertJobUnused(tx: Transaction, job: string): Promise<void> {
  await tx.lock(job);
  const [task] = await tx.query<{ id: string }>('SELECT id FROM tasks WHERE id = $1 OR job = $1', job);
  if (task)
    throw new ForemanError('conflict', `The job name ${job} belongs to task ${task.id}. Choose another.`);
}
