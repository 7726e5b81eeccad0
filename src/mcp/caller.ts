// Each client says who it is, where it works and how long it will wait in its own way.
import { fileURLToPath } from 'node:url';
import { senderName, type Caller } from '../shared/caller.ts';
import { SECOND } from '../shared/duration.ts';
import { delegationDepth, travellingEnvironment } from '../shared/environment.ts';
import type { Environment } from '../shared/home.ts';
import { antigravityFolder } from './antigravity.ts';

/** Declaring this capability makes Codex send each call's folder. */
export const CODEX_SANDBOX_META = 'codex/sandbox-state-meta';

// Most SDKs give up after 60 s, and Codex after 300 s unless its entry says otherwise.
const UNKNOWN_CLIENT_LIMIT_MS = 45 * SECOND;
const CODEX_LIMIT_MS = 270 * SECOND;
const MAX_LIMIT_MS = 2 ** 31 - 1;

const SERVER_ID = `${process.pid}-${Date.now()}`;

export interface ClientSignals {
  name: string;
  meta: Record<string, unknown>;
  /** The first of the client's roots, as a URL. */
  root?: string;
}

function text(value: unknown, ...path: string[]): string | undefined {
  const found = path.reduce<unknown>(
    (outer, key) => (outer as Record<string, unknown> | null | undefined)?.[key],
    value,
  );
  return typeof found === 'string' ? found : undefined;
}

export function waitLimitFor(client: string, env: Environment): number | undefined {
  const configured = Number(env.DSH_FOREMAN_WAIT_S) * SECOND;
  if (configured > 0) return Math.min(configured, MAX_LIMIT_MS);
  if (client === 'claude-code')
    return Math.min(Number(env.MCP_TOOL_TIMEOUT) * 0.9, MAX_LIMIT_MS) || undefined;
  return client === 'codex-mcp-client' ? CODEX_LIMIT_MS : UNKNOWN_CLIENT_LIMIT_MS;
}

export function mcpCaller({ name, meta, root }: ClientSignals, env: Environment = process.env): Caller {
  const inAntigravity = text(meta, 'antigravity.google/conversation_id');
  const location =
    text(meta, CODEX_SANDBOX_META, 'sandboxCwd') ??
    (inAntigravity && antigravityFolder(inAntigravity)) ??
    root;
  const named = location?.startsWith('file:') ? fileURLToPath(location) : undefined;
  const conversation = text(meta, 'threadId') ?? inAntigravity ?? env.CLAUDE_CODE_SESSION_ID;
  return {
    face: 'mcp',
    id: `mcp:${conversation ?? SERVER_ID}`,
    sender: senderName(env.DSH_FOREMAN_SENDER || name),
    folder: named ?? (env.CLAUDE_PROJECT_DIR || env.DSH_WORKSPACE || process.cwd()),
    env: travellingEnvironment(env),
    depth: delegationDepth(env),
    waitLimitMs: waitLimitFor(name, env),
    // A run is outside Codex's sandbox, and must not be a way round it.
    readOnly: text(meta, 'x-codex-turn-metadata', 'sandbox_mode') === 'read-only' || undefined,
  };
}
