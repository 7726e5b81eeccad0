// Harness's workspaces and sessions, across every host, with our runs in them.
import { mkdirSync } from 'node:fs';
import type { ConnectedHost } from '../harness/connected-host.ts';
import type { SessionSummary, Workspace } from '../harness/host.ts';
import type { Caller } from '../shared/caller.ts';
import { ForemanError, messageOf } from '../shared/errors.ts';
import { clip } from '../shared/text.ts';
import type { RunResources } from './context.ts';
import { callerPath, existingFolder } from './folders.ts';
import type { Runs } from './runs.ts';

// Over MCP, reading a session must not overflow the client.
const MCP_READ_BUDGET = 24_000;

export class Directory {
  readonly #resources: RunResources;
  readonly #runs: Runs;

  constructor(resources: RunResources, runs: Runs) {
    this.#resources = resources;
    this.#runs = runs;
  }

  /** Works with a session on the host that it belongs to. */
  async inSession<T>(
    sessionId: string,
    caller: Caller,
    work: (host: ConnectedHost, session: SessionSummary) => Promise<T>,
  ): Promise<T> {
    const { hosts, store } = this.#resources;
    const { host, session } = await hosts.acquireFor(sessionId, caller, store.list(1, sessionId)[0]?.backend);
    return hosts.using(Promise.resolve(host), () => work(host, session));
  }

  #onMainHost<T>(caller: Caller, work: (host: ConnectedHost) => Promise<T>): Promise<T> {
    const { hosts } = this.#resources;
    return hosts.using(hosts.acquire(caller), work);
  }

  listWorkspaces(caller: Caller): Promise<Workspace[]> {
    return this.#onMainHost(caller, (host) => host.call('listWorkspaces', {}));
  }

  createWorkspace(
    { path, title, create_dir }: { path: string; title?: string; create_dir: boolean },
    caller: Caller,
  ) {
    return this.#onMainHost(caller, (host) => {
      const folder = callerPath(path, caller);
      try {
        if (create_dir) mkdirSync(folder, { recursive: true });
      } catch (error) {
        throw new ForemanError(
          'invalid_input',
          `${folder} cannot be created (${messageOf(error)}). Give another path.`,
        );
      }
      return host.call('createWorkspace', { path: existingFolder(folder), title });
    });
  }

  renameWorkspace(
    { workspace_id, path, title }: { workspace_id?: string; path?: string; title: string },
    caller: Caller,
  ) {
    const named = workspace_id ?? path;
    if (named === undefined)
      throw new ForemanError('invalid_input', 'No workspace was named. Give workspace_id or path.');
    return this.#onMainHost(caller, async (host) => {
      const workspaces = await host.call('listWorkspaces', {});
      const found = workspaces.find(
        (entry) => entry.id === named || entry.path === callerPath(named, caller),
      );
      if (found) return host.call('renameWorkspace', { id: found.id, title });
      throw new ForemanError(
        'not_found',
        `There is no workspace ${named}. List them with "dsh-foreman workspaces" or dsh_list_workspaces.`,
      );
    });
  }

  listSessions(
    filter: { cwd?: string; query?: string; limit: number; include_subagents: boolean },
    caller: Caller,
  ) {
    const folder = filter.cwd === undefined ? undefined : callerPath(filter.cwd, caller);
    const query = filter.query?.trim().toLowerCase() ?? '';
    const wanted = ({ archived, subagent, cwd, title, session_id }: SessionSummary) =>
      !archived &&
      (filter.include_subagents || !subagent) &&
      (folder === undefined || cwd === folder) &&
      [title ?? '', cwd, session_id].some((text) => text.toLowerCase().includes(query));
    return this.#onMainHost(caller, async () => {
      const lists = await Promise.all(
        this.#resources.hosts
          .connected()
          .map(async (host) =>
            (await host.call('listSessions', {}))
              .filter(wanted)
              .map((session) => ({ ...session, backend: host.info.backend })),
          ),
      );
      // Two open Harnesses on one store list the same sessions. The one that has it loaded knows best.
      const unique = new Map(
        lists
          .flat()
          .toSorted((a, b) => Number(a.loaded) - Number(b.loaded))
          .map((session) => [session.session_id, session]),
      );
      return [...unique.values()]
        .toSorted((a, b) => b.updated_at - a.updated_at)
        .slice(0, filter.limit)
        .map(({ session_id, cwd, title, updated_at, running, blank, model, backend }) => ({
          session_id,
          cwd,
          title,
          updated_at: new Date(updated_at).toISOString(),
          running,
          blank,
          bridge_runs: this.#runs.active(session_id).map(({ run }) => run.id),
          model,
          backend,
        }));
    });
  }

  readSession({ session_id, last }: { session_id: string; last: number }, caller: Caller) {
    return this.inSession(session_id, caller, async (host, { archived, cwd, title }) => {
      const { total, messages } = await host.call('readSession', { sessionId: session_id, last });
      const longest =
        caller.face === 'mcp' ? Math.floor(MCP_READ_BUDGET / Math.max(1, messages.length)) : Infinity;
      return {
        session_id,
        archived: archived || undefined,
        cwd,
        title,
        total_messages: total,
        messages: messages.map((message) => ({
          ...message,
          time: new Date(message.time).toISOString(),
          text: clip(message.text, longest),
        })),
        backend: host.info.backend,
      };
    });
  }

  renameSession({ session_id, title }: { session_id: string; title: string }, caller: Caller) {
    return this.inSession(session_id, caller, async (host) => ({
      session_id,
      ...(await host.call('renameSession', { sessionId: session_id, title })),
    }));
  }

  activity(sessionId: string, caller: Caller) {
    return this.inSession(sessionId, caller, async (host, { archived }) => {
      const { activity, goal } = await host.call('activity', { sessionId });
      const runs = this.#runs
        .active(sessionId)
        .map(({ run }) => ({ run_id: run.id, state: run.state, in_conversation: run.stage !== 'preparing' }));
      return {
        session_id: sessionId,
        archived: archived || undefined,
        // A reminder that is merely scheduled is not work.
        busy: runs.length > 0 || activity.some(({ kind }) => kind !== 'schedule'),
        activity,
        goal: goal ?? undefined,
        bridge_runs: runs,
      };
    });
  }
}
