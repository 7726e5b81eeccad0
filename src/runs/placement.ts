// Where a task will run: its folder, its session and its host.
import type { ConnectedHost } from '../harness/connected-host.ts';
import { pathOutside } from '../harness/find-dsh.ts';
import type { SessionSummary } from '../harness/host.ts';
import type { SendRequest } from '../operations/send-request.ts';
import type { Caller } from '../shared/caller.ts';
import { ForemanError } from '../shared/errors.ts';
import type { RunResources } from './context.ts';
import { assertSafeFolder, callerPath, existingFolder, taskFolder } from './folders.ts';
import type { CopyPlace } from './isolation/copy.ts';

export interface Place {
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
export async function place(
  request: SendRequest & { checkout?: string },
  caller: Caller,
  resources: RunResources,
): Promise<Place> {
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
