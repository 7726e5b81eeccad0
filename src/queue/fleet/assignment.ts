// One claimed task on a worker, from checkout to accepted result.
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { TurnEnd } from '../../harness/host.ts';
import type { DaemonContext } from '../../operations/operation.ts';
import { renderRun } from '../../operations/render/run.ts';
import { answer, decide } from '../../runs/control.ts';
import { existingFolder } from '../../runs/folders.ts';
import type { CopyPlace } from '../../runs/isolation/copy.ts';
import { removeTree } from '../../runs/isolation/remove.ts';
import { runResult } from '../../runs/result.ts';
import { allChanges, hasEnded, type Ending, type Run } from '../../runs/run.ts';
import { senderName } from '../../shared/caller.ts';
import { SECOND } from '../../shared/duration.ts';
import { codeOf, ForemanError, messageOf } from '../../shared/errors.ts';
import { PRIVATE_FOLDER } from '../../shared/home.ts';
import { isInside } from '../../shared/paths.ts';
import type { TaskQueue } from '../task-queue.ts';
import type { Actor, NewReport, Outcome } from '../types.ts';
import { pack, unpackOrder } from './messages.ts';
import { applyPatch, patchOfChanges } from './patch.ts';
import type { Repositories } from './repositories.ts';

const RENEWALS_PER_LEASE = 4;
const REPORT_EVERY_MS = 15 * SECOND;
const NOBODY_TO_ASK = 'Nobody can answer here. Decide for yourself, and say in your reply what you assumed.';
const GIVEN_UP: Ending = {
  state: 'cancelled',
  reason: 'cancelled',
  error: 'The worker no longer holds its task.',
};

const isAccountFault = (end: TurnEnd | undefined) =>
  /QUOTA|BALANCE|AUTH|CREDENTIAL/.test(end?.error?.code ?? '');

export interface Workshop {
  context: DaemonContext;
  tasks: TaskQueue;
  repositories: Repositories;
  name: string;
  leaseMs: number;
  /** Holds a folder for each claim, by whose name a new daemon finds the claim again. */
  claimsFolder: string;
  /** Whose key and balance this machine's default model uses. */
  provider: string;
  /** Stops the worker, for a fault that would fail every task that it took. */
  retire(cause: string): void;
}

export class Assignment {
  readonly #shop: Workshop;
  readonly #id: string;
  readonly #actor: Actor;
  readonly #folder: string;
  readonly #requestId: string;
  readonly #lost = new AbortController();
  /** Aborts when the worker stops or the claim is lost. */
  readonly #signal: AbortSignal;
  /** The copy to remove at the end. One that holds the only instance of finished work is kept. */
  #spentCopy: CopyPlace | undefined;
  #latestLine: string | undefined;

  constructor(shop: Workshop, id: string, lease: string) {
    this.#shop = shop;
    this.#id = id;
    this.#actor = { holder: shop.name, lease };
    this.#folder = join(shop.claimsFolder, `${id}.${lease}`);
    this.#requestId = `queue:${id}.${lease}`;
    this.#signal = AbortSignal.any([shop.context.signal, this.#lost.signal]);
  }

  /** Resolves to a few words on what became of the task. */
  async carryOut(): Promise<string> {
    const { tasks, leaseMs } = this.#shop;
    const heartbeat = setInterval(
      () => this.#renew(),
      Math.min(leaseMs / RENEWALS_PER_LEASE, REPORT_EVERY_MS),
    );
    const stopListening = tasks.changes.listen(
      (change) => change.kind === 'task' && change.id === this.#id && this.#renew(),
    );
    this.#renew({ state: 'started' });
    try {
      const outcome = await this.#work().catch((error: unknown) => this.#failure(error));
      if (!outcome) {
        await tasks.release(this.#id, this.#actor);
        return 'handed back';
      }
      const complete = () => tasks.complete(this.#id, this.#actor, outcome);
      await tasks.changes.despiteOutage(complete, this.#shop.context.signal);
      return outcome.result.split('\n', 1).join('');
    } catch (error) {
      return `dropped: ${messageOf(error)}`;
    } finally {
      clearInterval(heartbeat);
      stopListening();
      await this.#clearAway();
    }
  }

  get #isCalledOff(): boolean {
    return this.#signal.aborted || this.#shop.context.services.runs.isStopping;
  }

  #failure(error: unknown): Outcome | undefined {
    return this.#isCalledOff
      ? undefined
      : { status: 'error', result: `Worker ${this.#shop.name}: ${messageOf(error)}` };
  }

  /** Only a refusal means that the claim is lost. Through an outage the work goes on. */
  #renew(
    report: Pick<NewReport, 'state' | 'message'> = { state: 'progress', message: this.#latestLine },
  ): void {
    const { tasks, name } = this.#shop;
    tasks
      .renew(this.#id, this.#actor)
      .then(() => tasks.status.report({ ...report, job: this.#id, source: name }, this.#actor))
      .catch(
        (error: unknown) =>
          ['conflict', 'not_found'].includes(codeOf(error) ?? '') && this.#lost.abort(error),
      );
  }

  async #work(): Promise<Outcome | undefined> {
    const { runs, store } = this.#shop.context.services;
    const { id } = store.byRequest(this.#requestId) ?? (await this.#start());
    const run = runs.get(id);
    this.#spentCopy = run.copy;
    // An earlier daemon stopped it, and was gone before it could hand the task back.
    if (run.state === 'interrupted' || run.state === 'cancelled') return undefined;
    const note = (line: string) => (this.#latestLine = line);
    runs.progress.on(id, note);
    try {
      for (let settled: string | undefined; !hasEnded(run); settled = await this.#settleAsk(run)) {
        const needsUs = () => hasEnded(run) || (run.ask !== undefined && run.ask.id !== settled);
        if (!(await runs.changes.until(needsUs, this.#signal))) await this.#stop(run);
      }
    } finally {
      runs.progress.off(id, note);
    }
    const { turnEnd } = run.transcript;
    if (run.state === 'failed' && run.model.provider === this.#shop.provider && isAccountFault(turnEnd))
      this.#shop.retire(run.ending?.error ?? '');
    return this.#isCalledOff && run.state !== 'completed' ? undefined : this.#outcomeOf(run);
  }

  async #start(): Promise<Run> {
    const { context, tasks, repositories } = this.#shop;
    const { runs, snapshots } = context.services;
    const read = () => Promise.all([tasks.get(this.#id), tasks.attachment(this.#id, 'order')]);
    const [{ task: message, repository = '' }, packed] = await tasks.changes.despiteOutage(
      read,
      this.#signal,
    );
    const { commit, folder = '', patch, options, sender, depth } = unpackOrder(packed);

    await snapshots.use(() => removeTree(this.#folder));
    mkdirSync(this.#folder, PRIVATE_FOLDER);
    const checkout = join(this.#folder, basename(repository));
    await repositories.checkOut(repository, commit, checkout, this.#signal);
    await snapshots.use((objects) => applyPatch(objects, patch, checkout));
    await repositories.trackAll(checkout, this.#signal);
    const cwd = existingFolder(join(checkout, folder));
    if (!isInside(checkout, cwd)) throw new ForemanError('refused', `${folder} leads out of the repository.`);
    return runs.send(
      { ...options, message, checkout: cwd, isolate: true, request_id: this.#requestId },
      {
        ...context.caller,
        id: this.#requestId,
        sender: senderName(sender),
        depth: Math.max(depth, context.caller.depth),
      },
    );
  }

  /** Nobody sits at a worker, so the model decides its own questions, and never leaves its sandbox. */
  async #settleAsk(run: Run): Promise<string | undefined> {
    const { ask } = run;
    if (!ask) return undefined;
    const { context } = this.#shop;
    const settling =
      ask.kind === 'approval'
        ? decide(run, ask.id, false, context)
        : answer(
            run,
            ask.questions.map(({ id }) => ({ id, text: NOBODY_TO_ASK })),
            'it ran on a worker',
            context,
          );
    // Someone may have answered in Harness's window first.
    await Promise.allSettled([settling]);
    return ask.id;
  }

  async #stop(run: Run): Promise<void> {
    const { runs } = this.#shop.context.services;
    const conductor = runs.conductorOf(run);
    if (conductor) await runs.stop([conductor], GIVEN_UP);
  }

  async #outcomeOf(run: Run): Promise<Outcome> {
    const { name, context } = this.#shop;
    const { id, model, modelSource, dshVersion, transcript, goal, decidedForUser } = run;
    const { changes: _changes, personChanges: _personChanges, ...evidence } = run.evidence;
    evidence.checks = evidence.checks.map((check) => ({ ...check, log: `${name}:${check.log}` }));
    const patch = await context.services.snapshots
      .use((objects) => patchOfChanges(objects, allChanges(run), `The work is kept there, in ${run.cwd}.`))
      .catch((error: unknown) => {
        this.#spentCopy = undefined;
        throw error;
      });
    // Only this machine could resume it, and it is about to clear the work away.
    const ending: Ending =
      run.ending && run.state !== 'interrupted'
        ? run.ending
        : {
            state: 'failed',
            reason: 'runtime_error',
            error: `Harness stopped on worker ${name}. Send the task again.`,
          };
    const result = runResult(run, run);
    return {
      status: result.exit_code === 1 ? 'error' : 'ok',
      result: renderRun(result),
      delivery: pack({
        patch,
        findings: { id, ending, evidence, model, modelSource, dshVersion, transcript, goal, decidedForUser },
      }),
    };
  }

  async #clearAway(): Promise<void> {
    const { copies, snapshots } = this.#shop.context.services;
    const copy = this.#spentCopy;
    if (copy) {
      await copies.remove(copy);
      snapshots.forget(copy.projectRoot);
    }
    await snapshots.use(() => removeTree(this.#folder));
  }
}
