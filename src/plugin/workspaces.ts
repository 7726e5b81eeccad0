import type { HarnessHost, Workspace } from '../harness/host.ts';
import { ForemanError } from '../shared/errors.ts';
import { lacking, service, type Context, type RawWorkspace } from './harness-api.ts';

export function describeWorkspace(ctx: Context, workspace: RawWorkspace): Workspace {
  const path =
    workspace.path ??
    service(ctx, 'workspaceRegistry').environments?.mainDirectory(workspace.defaultEnvironmentId);
  if (path === undefined) throw lacking('way to tell the folder of a workspace');
  return { id: workspace.id, path, title: workspace.title, session_count: workspace.sessionIds.length };
}

/** A host that cannot say is an error: it must not read as "none archived". */
export async function archivedSessions(ctx: Context): Promise<Set<string>> {
  const listed = service(ctx, 'workspaceRegistry').archivedSessionIds;
  if (listed) return new Set(listed);
  const following = new AbortController();
  try {
    for await (const baseline of service(ctx, 'workspaceController').follow(following.signal)) {
      if (baseline.value?.archivedSessionIds) return new Set(baseline.value.archivedSessionIds);
      break;
    }
  } finally {
    following.abort();
  }
  throw lacking('list of archived sessions');
}

export function workspaceMethods(
  ctx: Context,
): Pick<HarnessHost, 'listWorkspaces' | 'createWorkspace' | 'renameWorkspace'> {
  const registry = () => service(ctx, 'workspaceRegistry');
  return {
    listWorkspaces: async () =>
      registry()
        .list()
        .map((workspace) => describeWorkspace(ctx, workspace)),

    async createWorkspace({ path, title }) {
      const known = new Set(
        registry()
          .list()
          .map(({ id }) => id),
      );
      const workspace = await registry().create(path, title);
      return { ...describeWorkspace(ctx, workspace), created: !known.has(workspace.id) };
    },

    async renameWorkspace({ id, title }) {
      const workspace = registry().get(id);
      if (!workspace) throw new ForemanError('not_found', `There is no workspace ${id}.`);
      await workspace.setTitle(title);
      return describeWorkspace(ctx, workspace);
    },
  };
}
