import { z } from 'zod';
import { identifier, nonBlank, path } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { table } from './render/table.ts';

const sessionId = identifier.describe('The session');
const title = nonBlank(200).describe('The new title');

export const listWorkspaces = operation({
  name: 'dsh_list_workspaces',
  description: "List Harness's workspaces.",
  input: z.strictObject({}),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'workspaces' }],
  handle: (_input, { services, caller }) => services.directory.listWorkspaces(caller),
  renderForTerminal: (workspaces) =>
    table(
      ['id', 'title', 'sessions', 'folder'],
      workspaces.map((entry) => [entry.id, entry.title, entry.session_count, entry.path]),
    ),
});

export const createWorkspace = operation({
  name: 'dsh_create_workspace',
  description: 'Make a folder a workspace, or return the one that it is.',
  input: z.strictObject({
    path: path.describe('The folder'),
    title: title.optional(),
    create_dir: z.boolean().default(true).describe('Create the folder if it is missing'),
  }),
  effect: 'changes',
  tool: [],
  commands: [{ name: 'new-workspace', arguments: ['<path>'] }],
  handle: (input, { services, caller }) => services.directory.createWorkspace(input, caller),
});

export const renameWorkspace = operation({
  name: 'dsh_rename_workspace',
  description: 'Change the title of a workspace. Its folder is not touched.',
  input: z.strictObject({
    workspace_id: path.optional().describe("The workspace's id or folder"),
    path: path.optional().describe("The workspace's folder"),
    title,
  }),
  effect: 'changes',
  tool: [],
  commands: [
    { name: 'rename-workspace', arguments: ['<workspace_id>', '<title...>'], flags: { path: false } },
  ],
  handle: (input, { services, caller }) => services.directory.renameWorkspace(input, caller),
});

export const listSessions = operation({
  name: 'dsh_list_sessions',
  description: 'List sessions, newest first, without archived ones.',
  input: z.strictObject({
    cwd: path.optional().describe('Only those in this folder'),
    query: z.string().max(1000).optional().describe('Text to find in the title, folder or id'),
    limit: z.int().min(1).max(10_000).default(20).describe('How many'),
    include_subagents: z.boolean().default(false).describe("Include subagents' sessions"),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'sessions' }],
  handle: (input, { services, caller }) => services.directory.listSessions(input, caller),
  renderForTerminal: (sessions) =>
    table(
      ['session', 'updated', 'state', 'folder', 'title'],
      sessions.map((entry) => [
        entry.session_id,
        entry.updated_at.slice(0, 16),
        entry.running ? 'running' : 'idle',
        entry.cwd,
        entry.title,
      ]),
    ),
});

export const readSession = operation({
  name: 'dsh_read_session',
  description: "Read a session's last messages.",
  input: z.strictObject({
    session_id: sessionId,
    last: z.int().min(1).max(10_000).default(10).describe('How many messages'),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'read', arguments: ['<session_id>'] }],
  handle: (input, { services, caller }) => services.directory.readSession(input, caller),
  renderForTerminal: ({ messages }) =>
    messages
      .map(({ role, text, tools }) =>
        `--- ${role}${tools ? ` (${tools.join(', ')})` : ''} ---\n${text}`.trim(),
      )
      .join('\n'),
});

export const renameSession = operation({
  name: 'dsh_rename_session',
  description: 'Change the title of a session.',
  input: z.strictObject({ session_id: sessionId, title }),
  effect: 'changes',
  tool: [],
  commands: [{ name: 'rename', arguments: ['<session_id>', '<title...>'] }],
  handle: (input, { services, caller }) => services.directory.renameSession(input, caller),
});

export const sessionActivity = operation({
  name: 'dsh_session_activity',
  description: 'Show what a session is doing: its turn, subagents, jobs and runs.',
  input: z.strictObject({ session_id: sessionId }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'activity', arguments: ['<session_id>'] }],
  handle: (input, { services, caller }) => services.directory.activity(input.session_id, caller),
});

export const listModels = operation({
  name: 'dsh_list_models',
  description: "List Harness's models and their reasoning efforts.",
  input: z.strictObject({}),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'models' }],
  handle: (_input, { services: { hosts }, caller }) =>
    hosts.using(hosts.acquire(caller), (host) => host.call('catalog', {})),
  renderForTerminal: (catalog) =>
    table(
      ['model', 'name', 'efforts', ''],
      catalog.models.map(({ provider, model, name, reasoning_efforts }) => [
        `${provider}/${model}`,
        name,
        reasoning_efforts?.join(', '),
        provider === catalog.default.provider && model === catalog.default.model ? 'default' : '',
      ]),
    ),
});

export const windowUrl = operation({
  name: 'window_url',
  description: 'The address that signs a browser in to Harness.',
  input: z.strictObject({}),
  // The address grants control of Harness.
  effect: 'changes',
  handle: (_input, { services: { hosts }, caller }) =>
    hosts.using(
      hosts.acquire(caller, hosts.connected('headless').length > 0 ? 'headless' : undefined),
      async (host) => ({
        url: await host.call('windowUrl', {}),
        backend: host.info.backend,
      }),
    ),
});

export const open = operation({
  name: 'open',
  description: 'Show the windowless Harness in your browser, or the open one if that is all there is.',
  input: z.strictObject({
    browser: z.boolean().default(true).describe('Open the browser, besides printing the address'),
  }),
  effect: 'changes',
  commands: [{ name: 'open' }],
  async handleLocally({ browser }, { call }) {
    const window = await call(windowUrl, {});
    if (browser) {
      const { default: launch } = await import('open');
      // With no browser to start, the printed address is the result.
      await Promise.allSettled([launch(window.url)]);
    }
    return window;
  },
  render: ({ url }) => url,
});
