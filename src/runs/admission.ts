// Turns a request into a run. Everything that can refuse it comes before anything is created.
import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import type { SnapshotId } from '../evidence/types.ts';
import type { ConnectedHost } from '../harness/connected-host.ts';
import type { ModelChoice } from '../harness/host.ts';
import { chooseModel } from '../harness/models.ts';
import type { SendRequest } from '../operations/send-request.ts';
import type { Caller } from '../shared/caller.ts';
import { MINUTE } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { isInside } from '../shared/paths.ts';
import { clip, oneLine } from '../shared/text.ts';
import type { Plan } from './batch/plan.ts';
import type { RunResources } from './context.ts';
import { callerPath } from './folders.ts';
import { assertCapable, assertConfined, assertSandbox } from './host-fitness.ts';
import { place, type Place } from './placement.ts';
import { readProjectSettings } from './project-settings.ts';
import type { Run, Task } from './run.ts';
import { emptyTranscript } from './tally.ts';

export const MAX_DEPTH = 2;

const DEFAULTS = { repair: 2, noProgressMs: 15 * MINUTE, checkTimeoutMs: 30 * MINUTE, jobWaitMs: 5 * MINUTE };

export function assertDepth({ depth }: Caller): void {
  if (depth < MAX_DEPTH) return;
  throw new ForemanError(
    'refused',
    `This call is already ${depth} delegations deep, which is the limit. Do the work here instead of delegating it.`,
  );
}

export function settleTask(request: SendRequest, cwd: string, caller: Caller): Task {
  const checking = request.check !== false;
  if (!checking && request.checks?.length) {
    throw new ForemanError('invalid_input', 'Checks were both named and switched off. Drop one of the two.');
  }
  const named = request.checks?.length
    ? request.checks
    : checking
      ? readProjectSettings(cwd).checks
      : undefined;
  return {
    message: request.message,
    checks: [...new Set(named)],
    requirements: [...new Set(request.requirements)],
    scope: request.scope?.length ? request.scope : undefined,
    discoverChecks: checking && !named?.length,
    baseline: request.baseline ?? true,
    repair: request.repair ?? DEFAULTS.repair,
    review: request.review,
    readOnly: request.read_only === true || caller.readOnly === true,
    team: request.team === true,
    timeoutMs: request.timeout,
    maxTokens: request.max_tokens,
    noProgressMs: request.no_progress ?? DEFAULTS.noProgressMs,
    checkTimeoutMs: request.check_timeout || DEFAULTS.checkTimeoutMs,
    jobWaitMs: request.job_wait ?? DEFAULTS.jobWaitMs,
  };
}

export type Submission = Plan & {
  request_id: string;
  /** For a task of a batch: that run, and the snapshot to make the task's copy from. */
  partOf?: { runId: string; source?: SnapshotId };
  /** For a worker's task: the folder that it checked out, which lies in our home. */
  checkout?: string;
};

async function settleMode(
  { mode }: SendRequest,
  { host, session }: Place,
): Promise<Pick<Run, 'mode' | 'modeSource'>> {
  if (mode) return { mode, modeSource: 'explicit' };
  const setting = session && (await host.call('busySendMode', {}));
  return setting ? { mode: setting, modeSource: 'harness' } : { mode: 'followup', modeSource: 'default' };
}

/** A session in a copy cannot be listed under the project's workspace, so its title names the project. */
const titleInCopy = ({ title, message }: SendRequest, project: string) =>
  `${basename(project)} · ${title ?? clip(oneLine(message.slice(0, 1000)), 60)}`;

export interface Admitted {
  run: Run;
  /** Held for the run. */
  host: ConnectedHost;
  /** The model to switch the session to, when it is not the one it has. */
  switchTo?: ModelChoice;
}

/** What every new run starts with, wherever its work will be done. */
export function blankRun(request: Submission, caller: Caller) {
  assertDepth(caller);
  const createdAt = Date.now();
  return {
    id: `run-${randomBytes(5).toString('hex')}`,
    requestId: request.request_id,
    callerId: caller.id,
    sender: caller.sender,
    depth: caller.depth,
    batch: request.batch,
    parent: request.partOf?.runId,
    state: 'queued',
    createdAt,
    clockFrom: createdAt,
    stage: 'preparing',
    prompts: [],
    restarts: 0,
    baselines: {},
    spans: [],
    transcript: emptyTranscript(),
    evidence: { changes: [], personChanges: [], checks: [], flags: [], repairRounds: 0 },
  } satisfies Partial<Run>;
}

export async function admit(request: Submission, caller: Caller, resources: RunResources): Promise<Admitted> {
  const blank = blankRun(request, caller);
  const placed = await place(request, caller, resources);
  const { host, cwd, session } = placed;
  try {
    const task = settleTask(request, cwd, caller);
    assertCapable(host, task);
    const [catalog, mode] = await Promise.all([
      host.call('catalog', {}),
      settleMode(request, placed),
      assertSandbox(placed),
      assertConfined(placed, caller, resources),
    ]);
    const current = session?.model ?? catalog.default;
    const model = chooseModel(
      catalog,
      current,
      { model: request.model, effort: request.reasoning_effort },
      caller.env,
    );
    if (request.repair_model !== undefined)
      task.repairModel = chooseModel(catalog, model, { model: request.repair_model }, caller.env);

    for (const { request: own } of request.batch?.tasks ?? [])
      chooseModel(catalog, current, { model: own.model, effort: own.reasoning_effort }, caller.env);

    const { copies } = resources;
    const copy =
      placed.copy ?? (request.isolate ? await copies.create(cwd, request.partOf?.source) : undefined);
    const title = copy ? titleInCopy(request, cwd) : request.title;
    const opened = session
      ? undefined
      : await host.call('createSession', { path: cwd, copy: copy?.folder, title });
    if (opened) host.sessionsOpened += 1;
    const elsewhere = caller.face === 'mcp' && !isInside(callerPath('.', caller), cwd);
    const run: Run = {
      ...blank,
      cwd: copy?.folder ?? cwd,
      copy,
      sessionId: opened?.sessionId ?? session?.session_id ?? '',
      backend: host.info.backend,
      dshVersion: host.info.dshVersion,
      model,
      modelSource:
        (request.model ?? request.reasoning_effort) ? 'requested' : session ? 'session' : 'default',
      ...mode,
      workspace: opened && { id: opened.workspace.id, title: opened.workspace.title },
      folderNote: elsewhere ? `It works in ${cwd}, outside your project.` : undefined,
      task: { ...task, copyOf: copy?.project },
    };
    if (copy) copies.enlist(run, copy);
    return { run, host, switchTo: model === current ? undefined : model };
  } catch (error) {
    resources.hosts.release(host);
    throw error;
  }
}
