/** Who is asking. It travels with every call, because the daemon is shared and its own environment says nothing. */
export interface Caller {
  face: 'cli' | 'mcp' | 'acp' | 'http' | 'panel';
  /** Stable for one conversation, or for the CLI in one folder: a call with no run id means this caller's latest. */
  id: string;
  /** Shown beside the message in Harness's window: `claude`, `chatgpt`, `script` or another client's name. */
  sender: string;
  /** The caller's project, against which relative paths resolve. */
  folder: string;
  /** PATH, Harness's variables and ours. It holds keys, so it is never stored or logged. */
  env: Record<string, string>;
  /** How many delegations deep this caller already is. */
  depth: number;
  /** How long the client lets one call last; unlimited if absent. */
  waitLimitMs?: number;
  /** The client is itself confined to reading, so its runs are too. */
  readOnly?: boolean;
  /** For an HTTP token: the only folders, as real paths, in which it may run anything. */
  folders?: string[];
  /** Set by the daemon for a caller that could not prove that it is outside a sandbox. Its `env` names its queue and nothing else. */
  confined?: boolean;
}

/** A client's own name for itself, as the short name that the window shows. */
export function senderName(client: string): string {
  if (/claude/i.test(client)) return 'claude';
  if (/codex|chatgpt/i.test(client)) return 'chatgpt';
  return (
    client
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join('-')
      .slice(0, 40)
      .toWellFormed()
      .replace('\uFFFD', '') || 'script'
  );
}
