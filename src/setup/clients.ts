import { ForemanError } from '../shared/errors.ts';
import { applicationData, pathsOf, xdgConfig, type Machine } from './machine.ts';

/** A path that starts with `~`, with `<data>` or `<xdg>`, or with `$VARIABLE`, which counts only when it is set. */
type Place = string;

export interface Client {
  id: string;
  name: string;
  /** The user-wide config file: the first place that applies. A client with none takes pasted text. */
  user?: Place[];
  /** The config file inside a project. */
  project?: string;
  /** Files or folders that show it to be installed. */
  signs?: Place[];
  /** Its command, which shows the same when it is on PATH. */
  program?: string;
  /** Where servers are listed in the file. Defaults to `mcpServers`. */
  key?: string[];
  /** Values of the entry besides the command. The user's own values win. */
  defaults?: Record<string, unknown>;
  /** The entry's key for how long one call may last. */
  timeLimit?: { key: string; unit: 'ms' | 's' };
  /** Whether a server gets the client's whole environment, or the variables that `env_vars` names. */
  passes?: 'all' | 'named';
  /** The command and its arguments are one list, and `env` is spelled `environment`. */
  commandAsList?: boolean;
  /** It cannot start a program, and needs `serve`. */
  http?: 'loopback' | 'public';
  /** Where to paste the text, for a client with no file. */
  paste?: string;
  /** Its own folder, which holds its settings and skills. */
  folder?: Place[];
}

const STDIO = { type: 'stdio' };
const SECONDS = { key: 'tool_timeout_sec', unit: 's' } as const;
const MILLISECONDS = { key: 'timeout', unit: 'ms' } as const;

export const CLIENTS: readonly Client[] = [
  {
    id: 'claude-code',
    name: 'Claude Code',
    user: ['$CLAUDE_CONFIG_DIR/.claude.json', '~/.claude.json'],
    project: '.mcp.json',
    folder: ['$CLAUDE_CONFIG_DIR', '~/.claude'],
    program: 'claude',
    // Without alwaysLoad the model spends a request on finding the tools.
    defaults: { ...STDIO, alwaysLoad: true },
    timeLimit: MILLISECONDS,
    passes: 'all',
  },
  {
    id: 'codex',
    name: 'Codex',
    user: ['$CODEX_HOME/config.toml', '~/.codex/config.toml'],
    project: '.codex/config.toml',
    folder: ['$CODEX_HOME', '~/.codex'],
    program: 'codex',
    key: ['mcp_servers'],
    // Inside code mode a call returns to the model every 10 to 30 s, and each return is a request.
    defaults: { omit_tools_from: ['code_mode', 'deferred'], supports_parallel_tool_calls: true },
    timeLimit: SECONDS,
    passes: 'named',
  },
  {
    id: 'opencode',
    name: 'opencode',
    user: ['<xdg>/opencode/opencode.json'],
    project: 'opencode.json',
    signs: ['<xdg>/opencode'],
    program: 'opencode',
    key: ['mcp'],
    defaults: { type: 'local' },
    passes: 'all',
    commandAsList: true,
  },
  {
    id: 'gemini',
    name: 'Gemini CLI',
    user: ['$GEMINI_CLI_HOME/.gemini/settings.json', '~/.gemini/settings.json'],
    project: '.gemini/settings.json',
    program: 'gemini',
    timeLimit: MILLISECONDS,
  },
  {
    id: 'antigravity',
    name: 'Antigravity',
    user: ['~/.gemini/config/mcp_config.json'],
    signs: ['~/.gemini/antigravity'],
  },
  {
    id: 'claude-desktop',
    name: 'Claude Desktop',
    user: ['<data>/Claude/claude_desktop_config.json'],
    signs: ['<data>/Claude'],
  },
  {
    id: 'cursor',
    name: 'Cursor',
    user: ['~/.cursor/mcp.json'],
    project: '.cursor/mcp.json',
    signs: ['~/.cursor'],
  },
  {
    id: 'vscode',
    name: 'VS Code',
    user: ['<data>/Code/User/mcp.json'],
    project: '.vscode/mcp.json',
    signs: ['<data>/Code/User'],
    key: ['servers'],
    defaults: STDIO,
  },
  {
    id: 'copilot',
    name: 'Copilot CLI',
    user: ['$COPILOT_HOME/mcp-config.json', '~/.copilot/mcp-config.json'],
    folder: ['$COPILOT_HOME', '~/.copilot'],
  },
  {
    id: 'kimi-code',
    name: 'Kimi Code',
    user: ['~/.kimi-code/mcp.json'],
    project: '.kimi-code/mcp.json',
    signs: ['~/.kimi-code'],
    timeLimit: { key: 'toolTimeoutMs', unit: 'ms' },
  },
  { id: 'kimi-cli', name: 'Kimi CLI', user: ['~/.kimi/mcp.json'], signs: ['~/.kimi'] },
  {
    id: 'zcode',
    name: 'ZCode',
    user: ['~/.zcode/cli/config.json'],
    project: '.zcode/config.json',
    signs: ['~/.zcode'],
    key: ['mcp', 'servers'],
  },
  { id: 'agents', name: '.agents/mcp.json', user: ['~/.agents/mcp.json'], project: '.agents/mcp.json' },
  {
    id: 'stepcode',
    name: 'Step Code',
    user: ['~/.stepcode/config.toml'],
    project: '.stepcode/config.toml',
    signs: ['~/.stepcode'],
    key: ['mcp_servers'],
    timeLimit: SECONDS,
  },
  {
    id: 'minimax',
    name: 'MiniMax Code',
    user: ['$MINIMAX_DATA_DIR/mcp.json', '~/.minimax/mcp.json'],
    folder: ['$MINIMAX_DATA_DIR', '~/.minimax'],
    defaults: STDIO,
  },
  {
    id: 'qwen',
    name: 'Qwen Code',
    user: ['~/.qwen/settings.json'],
    project: '.qwen/settings.json',
    signs: ['~/.qwen'],
    program: 'qwen',
  },
  { id: 'qoder', name: 'Qoder', user: ['~/.qoder/settings.json'], project: '.mcp.json', signs: ['~/.qoder'] },
  {
    id: 'codebuddy',
    name: 'CodeBuddy',
    user: ['~/.codebuddy.json'],
    project: '.mcp.json',
    signs: ['~/.codebuddy'],
    program: 'codebuddy',
    defaults: STDIO,
  },
  { id: 'trae', name: 'TRAE', paste: 'its MCP settings panel' },
  { id: 'comate', name: 'Baidu Comate', paste: 'its MCP settings' },
  {
    id: 'doubao-work',
    name: 'Doubao Work',
    http: 'loopback',
    paste: 'a custom connector (技能 · 连接器 · 伙伴)',
  },
  { id: 'coze', name: 'Coze', http: 'public', paste: 'its MCP form' },
  { id: 'xingchen', name: 'iFlytek Xingchen', http: 'public', paste: 'its MCP form' },
  { id: 'claude-ai', name: 'Claude.ai', http: 'public', paste: 'a custom connector' },
];

export function clientNamed(id: string): Client {
  const client = CLIENTS.find((candidate) => candidate.id === id.toLowerCase());
  if (client) return client;
  const known = CLIENTS.map((candidate) => candidate.id).join(', ');
  throw new ForemanError('invalid_input', `There is no client "${id}". Use all, or one of: ${known}.`);
}

function resolvePlace(machine: Machine, place: Place): string | undefined {
  const [start = '', ...rest] = place.split('/');
  const roots: Record<string, string> = {
    '~': machine.userHome,
    '<data>': applicationData(machine),
    '<xdg>': xdgConfig(machine),
  };
  const root = roots[start] ?? machine.env[start.slice(1)];
  return root ? pathsOf(machine).resolve(root, ...rest) : undefined;
}

const resolvePlaces = (machine: Machine, places: Place[] = []): string[] =>
  places.flatMap((place) => resolvePlace(machine, place) ?? []);

export const userFile = (machine: Machine, client: Client): string | undefined =>
  resolvePlaces(machine, client.user)[0];

export const clientFolder = (machine: Machine, client: Client): string | undefined =>
  resolvePlaces(machine, client.folder)[0];

/** Any of these existing shows that the client is installed. */
export const signsOf = (machine: Machine, client: Client): string[] =>
  [userFile(machine, client), clientFolder(machine, client), ...resolvePlaces(machine, client.signs)].filter(
    (path) => path !== undefined,
  );

export const serversPath = (client: Client): string[] => client.key ?? ['mcpServers'];
