// Turns a request into a run. Everything that can refuse it comes before anything is created.
import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import type { SnapshotId } from '../evidence/types.ts';
import type { ConnectedHost } from '../harness/connected-host.ts';
import { pathOutside } from '../harness/find-dsh.ts';
import type { ModelChoice, SessionSummary } from '../harness/host.ts';
import { chooseModel } from '../harness/models.ts';
import { sandboxFix } from '../harness/sandbox-fix.ts';
import type { SendRequest } from '../operations/send-request.ts';
import type { Caller } from '../shared/caller.ts';
import { MINUTE } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { isInside } from '../shared/paths.ts';
import { clip, oneLine } from '../shared/text.ts';
import type { Plan } from './batch/plan.ts';
import type { RunResources } from './context.ts';
import { assertSafeFolder, callerPath, existingFolder, taskFolder } from './folders.ts';
import type { CopyPlace } from './isolation/copy.ts';
import { goalOf } from './messages.ts';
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

interface Place {
  host: ConnectedHost;
  /** The user's folder, also for a session that works in a copy of it. */
  cwd: string;
  copy?: CopyPlace;
  session?: SessionSummary;
}

async function placeInSession(
  sessionId: string,
  request: SendRequest,
  caller: Caller,
  { hosts, store, home, copies }: RunResources,
): Promise<Place> {
  const copy = copies.ofSession(sessionId)?.place;
  if (copy) copies.requireKept(copy);
  else if (request.isolate) {
    throw new ForemanError(
      'invalid_input',
      `Session ${sessionId} has no copy of its own. Leave out isolate or session_id.`,
    );
  }
  const { host, session } = await hosts.acquireFor(sessionId, caller, store.list(1, sessionId)[0]?.backend);
  try {
    if (session.archived)
      throw new ForemanError(
        'conflict',
        `Session ${sessionId} is archived. Restore it in Harness, or leave out session_id.`,
      );
    if (session.subagent)
      throw new ForemanError('conflict', `Session ${sessionId} is a subagent's. Send to its parent session.`);
    const cwd = existingFolder(copy?.project ?? session.cwd);
    if (request.cwd !== undefined && callerPath(request.cwd, caller) !== cwd) {
      throw new ForemanError(
        'invalid_input',
        `Session ${sessionId} works in ${cwd}, not ${request.cwd}. Leave out cwd or session_id.`,
      );
    }
    assertSafeFolder(cwd, home, caller);
    return { host, cwd, session, copy };
  } catch (error) {
    hosts.release(host);
    throw error;
  }
}

/** Finds the run's folder and host. The host is held. */
async function place(request: Submission, caller: Caller, resources: RunResources): Promise<Place> {
  const { hosts, store, home } = resources;
  if (request.workspace_id !== undefined && (request.cwd ?? request.session_id) !== undefined) {
    throw new ForemanError(
      'invalid_input',
      'workspace_id cannot go with cwd or session_id. Give one of them.',
    );
  }
  // A caller whose blocking send was interrupted has no id to steer by.
  const sessionId =
    request.session_id ?? (request.mode === 'steer' ? store.latestOf(caller.id)?.sessionId : undefined);
  if (sessionId !== undefined) return placeInSession(sessionId, request, caller, resources);
  if (request.mode === 'steer') {
    throw new ForemanError(
      'not_found',
      'There is no earlier run of yours to steer. Give session_id, or leave out mode.',
    );
  }
  let named = request.cwd;
  if (request.workspace_id !== undefined) {
    const workspaces = await hosts.using(hosts.acquire(caller), (host) => host.call('listWorkspaces', {}));
    named = workspaces.find(({ id }) => id === request.workspace_id)?.path;
    if (named === undefined) {
      throw new ForemanError(
        'not_found',
        `There is no workspace ${request.workspace_id}. List them with "dsh-foreman workspaces" or dsh_list_workspaces.`,
      );
    }
  }
  const cwd = request.checkout ?? taskFolder(named, home, caller);
  // A new session keeps its host's permission mode, so an earlier caller's must not lift this one's sandbox.
  const env = { DSH_PERMISSION_MODE: '', ...caller.env, PATH: pathOutside(caller.env.PATH, cwd) };
  return { cwd, host: await hosts.acquire({ ...caller, env }) };
}

async function settleMode(
  { mode }: SendRequest,
  { host, session }: Place,
): Promise<Pick<Run, 'mode' | 'modeSource'>> {
  if (mode) return { mode, modeSource: 'explicit' };
  const setting = session && (await host.call('busySendMode', {}));
  return setting ? { mode: setting, modeSource: 'harness' } : { mode: 'followup', modeSource: 'default' };
}

function assertCapable({ info }: ConnectedHost, task: Task): void {
  const needs = { teams: task.team, read_only: task.readOnly, goals: goalOf(task.message) !== undefined };
  const [lacking] =
    Object.entries(needs).find(([name, needed]) => needed && info.missing.includes(name)) ?? [];
  if (lacking) {
    throw new ForemanError(
      'unavailable',
      `This Harness has no support for ${lacking}. Turn it on in Harness's plugins, or send the task without it.`,
    );
  }
}

/** Harness would take the task, and then refuse each of the worker's commands. */
async function assertSandbox({ host, session }: Place): Promise<void> {
  if ((await host.call('sandboxProblem', {})) === null) return;
  const { preset } = await host.call('getAccess', { sessionId: session?.session_id });
  if (preset === 'danger-full-access') return;
  // Harness looks for a sandbox only once.
  const restart = host.info.backend === 'host' ? 'restart Harness' : 'run "dsh-foreman daemon stop"';
  throw new ForemanError(
    'unavailable',
    `Harness has no working sandbox, so no command or check could run. ${sandboxFix(process.platform)} Then ${restart}.`,
  );
}

/** A token's folders bound it only as long as the sandbox does. */
async function assertConfined(
  { host, session }: Place,
  { folders }: Caller,
  { store }: RunResources,
): Promise<void> {
  if (!folders) return;
  const sessionId = session?.session_id;
  // A read-only run hides the session's own setting until it ends.
  const hidden = sessionId === undefined ? undefined : store.lastStartedIn(sessionId)?.accessBefore;
  const { preset } = hidden ?? (await host.call('getAccess', { sessionId }));
  if (preset !== 'danger-full-access') return;
  throw new ForemanError(
    'refused',
    session
      ? `Session ${sessionId} has full access, which reaches beyond this token's folders. Use a new session.`
      : "Harness gives new sessions full access, which reaches beyond this token's folders. Its owner can change that default.",
  );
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
