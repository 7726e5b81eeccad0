import type { Caller } from '../../shared/caller.ts';
import { messageOf } from '../../shared/errors.ts';
import { foremanHome } from '../../shared/home.ts';
import { openInbox, type Letter, type Recipient } from './registry.ts';
import { postToClaude, queueForCodex } from './routes.ts';

let opening: ReturnType<typeof openInbox> | undefined;
let codexThread: string | undefined;

/** Keeps this process's inbox open for the session that `caller` is. */
export async function attend(
  { id: callerId, folder, depth }: Caller,
  via: Pick<Recipient, 'client' | 'route'>,
  deliver: (letter: Letter) => Promise<void>,
): Promise<void> {
  try {
    (await (opening ??= openInbox(foremanHome(), deliver)))({ ...via, callerId, folder, depth });
  } catch (error) {
    console.error(`dsh-foreman: Harness cannot message this session: ${messageOf(error)}`);
  }
}

/** Call with each request of an MCP client, since a later one may say more about its session. */
export async function attendClient(name: string, caller: Caller, threadId: unknown): Promise<void> {
  // The name decides, because a client that Claude Code started inherits the address of Claude Code's inbox.
  if (name === 'claude-code') return attend(caller, { client: 'claude', route: 'inbox' }, postToClaude);
  if (typeof threadId === 'string') codexThread = threadId;
  else if (opening) return undefined;
  return attend(caller, { client: 'codex', route: 'queue' }, (letter) =>
    queueForCodex(letter, codexThread, foremanHome()),
  );
}
