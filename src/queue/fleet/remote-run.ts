// The sender's side. A remote run is an isolated run whose copy is changed by a patch, and not by a session here.
import { relative, sep } from 'node:path';
import { blankRun, settleTask, type Submission } from '../../runs/admission.ts';
import type { RunContext, RunResources } from '../../runs/context.ts';
import { taskFolder } from '../../runs/folders.ts';
import type { CopyPlace } from '../../runs/isolation/copy.ts';
import type { Ending, Run } from '../../runs/run.ts';
import { closeSpan, takeSnapshot } from '../../runs/spans.ts';
import type { Caller } from '../../shared/caller.ts';
import { ForemanError, messageOf } from '../../shared/errors.ts';
import { renderJob } from '../render.ts';
import type { TaskQueue } from '../task-queue.ts';
import type { Change, TaskDetail } from '../types.ts';
import { gitIn } from './git.ts';
import { committedFiles, findBase, patchSince } from './local-work.ts';
import { pack, travellingOptions, unpackDelivery, type TravellingOptions } from './messages.ts';
import { applyPatch } from './patch.ts';

export interface Remote {
  queue: string;
  /** The engine's location. Its URL holds a password, and is never stored. */
  location: string;
  repository: string;
  commit: string;
  options: TravellingOptions;
  taskId?: string;
  worker?: string;
  /** The worker was this very daemon, whose own run already counts the tokens. */
  ranHere?: boolean;
}

export async function admitRemote(
  request: Submission,
  queue: string,
  caller: Caller,
  resources: RunResources,
): Promise<Run> {
  if ((request.session_id ?? request.workspace_id) !== undefined || request.mode === 'steer') {
    throw new ForemanError(
      'invalid_input',
      'A run on a queue gets a new session on its worker. Leave out session_id, workspace_id and mode.',
    );
  }
  const { home, copies, queues } = resources;
  const blank = blankRun(request, caller);
  const cwd = taskFolder(request.cwd, home, caller);
  const task = settleTask(request, cwd, caller);
  const { root, repository, commit } = await findBase(cwd, caller.env);
  const { location } = (await queues.of(caller)).engine;
  const copy = await copies.create(cwd, request.partOf?.source);
  if (copy.projectRoot !== root) {
    await copies.remove(copy);
    throw new ForemanError(
      'invalid_input',
      `${cwd} is no part of the repository at ${root}. Commit it, or leave out queue.`,
    );
  }
  const options = travellingOptions({ ...request, checks: task.checks, read_only: task.readOnly });
  const run: Run = {
    ...blank,
    cwd: copy.folder,
    copy,
    remote: { queue, location, repository, commit, options },
    task: { ...task, copyOf: cwd },
    sessionId: `remote-${copy.id}`,
    backend: 'queue',
    dshVersion: null,
    model: { provider: '', model: request.model ?? '' },
    modelSource: request.model ? 'requested' : 'default',
    mode: 'followup',
    modeSource: 'default',
    // Once it is on its way, its message can no longer be edited.
    stage: 'working',
  };
  copies.enlist(run, copy);
  return run;
}

async function publish(
  context: RunContext,
  tasks: TaskQueue,
  remote: Remote,
  copy: CopyPlace,
): Promise<string> {
  const { run, copies, snapshots, env, signal } = context;
  const { queue, repository, commit, options } = remote;
  const committed = await committedFiles(gitIn(copy.projectRoot, env, { signal }), commit);
  const patch = await snapshots.use((objects) => patchSince(objects, committed, copies.get(copy)), signal);
  const folder = relative(copy.root, copy.folder).replaceAll(sep, '/') || undefined;
  const order = pack({ commit, folder, patch, options, sender: run.sender, depth: run.depth });
  const task = { task: run.task.message, source: run.sender, queue, key: run.id, repository, order };
  return (await tasks.changes.despiteOutage(() => tasks.publish(task), signal)).id;
}

/** Shows the task's progress as the run's, until it is done. */
async function follow(
  context: RunContext,
  tasks: TaskQueue,
  remote: Remote,
  id: string,
): Promise<TaskDetail> {
  const { run, signal } = context;
  async function look() {
    const task = await tasks.get(id);
    remote.worker = task.state === 'pending' ? undefined : task.worker;
    if (task.state === 'done') return task;
    const job = remote.worker && (await tasks.status.job(id));
    run.state = remote.worker ? 'running' : 'queued';
    context.save();
    context.report(
      remote.worker
        ? `${remote.worker}: ${job ? renderJob(job) : 'claimed'}`
        : `waiting for a worker on ${remote.queue}`,
    );
    return undefined;
  }
  const matters = (change: Change) =>
    (change.kind === 'task' ? change.id : change.kind === 'report' && change.job) === id;
  const task = await tasks.changes.until(matters, look, { signal, report: (line) => context.report(line) });
  if (task) return task;
  throw signal.reason;
}

async function receive(
  context: RunContext,
  tasks: TaskQueue,
  remote: Remote,
  task: TaskDetail,
): Promise<Ending> {
  const { run, snapshots, signal } = context;
  if (task.reason === 'cancelled')
    return { state: 'cancelled', reason: 'cancelled', error: `Task ${task.id} was cancelled.` };
  const delivery = await tasks.changes.despiteOutage(() => tasks.attachment(task.id, 'delivery'), signal);
  if (delivery === undefined) return { state: 'failed', reason: 'runtime_error', error: task.result };
  const { patch, findings } = unpackDelivery(delivery);
  await snapshots.use((objects) => applyPatch(objects, patch, run.cwd));
  await closeSpan(context);
  remote.ranHere = context.store.get(findings.id) !== undefined;
  const { ending, evidence, model, modelSource, dshVersion, transcript, goal, decidedForUser } = findings;
  run.evidence = { ...evidence, changes: run.evidence.changes, personChanges: [] };
  Object.assign(run, {
    model,
    modelSource,
    dshVersion,
    transcript,
    goal,
    decidedForUser,
  } satisfies Partial<Run>);
  return ending;
}

/** Takes a remote run to its end, from wherever an earlier daemon left it. */
export async function conductRemotely(context: RunContext, remote: Remote, copy: CopyPlace): Promise<Ending> {
  const { run, queues, signal } = context;
  const tasks = await queues.of(context).catch(() => undefined);
  if (tasks?.engine.location !== remote.location) {
    const error = `Its queue, ${remote.location}, is out of reach. With DSH_FOREMAN_QUEUE_URL as it was, continue with "dsh-foreman resume ${run.id}".`;
    return run.stopping ?? { state: 'interrupted', reason: 'interrupted', error };
  }
  try {
    signal.throwIfAborted();
    run.startedAt ??= Date.now();
    remote.taskId ??= await publish(context, tasks, remote, copy);
    const task = await follow(context, tasks, remote, remote.taskId);
    // Whatever changes in the copy from here on is the patch. After a crash, the stretch is already open.
    run.openSpan ??= { before: await takeSnapshot(context), blind: true };
    context.save();
    return await receive(context, tasks, remote, task);
  } catch (error) {
    // A daemon that is stopped leaves the task to its worker, and `resume` collects the result.
    if (remote.taskId && run.stopping?.state !== 'interrupted')
      await Promise.allSettled([tasks.cancel(remote.taskId)]);
    return run.stopping ?? { state: 'failed', reason: 'runtime_error', error: messageOf(error) };
  }
}
