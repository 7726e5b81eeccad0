// How an MCP server wakes the client session that launched it.
import { finished } from 'node:stream/promises';
import { SECOND } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import { dial } from '../../shared/sockets.ts';
import { clip, oneLine } from '../../shared/text.ts';
import { findClient } from '../programs.ts';
import type { Letter } from './registry.ts';

const QUEUE_LIMIT_MS = 10 * SECOND;
const THREAD_BIRTH_MARGIN_MS = 30 * SECOND;

export async function postToClaude({ text }: Letter): Promise<void> {
  const { CLAUDE_CODE_MESSAGING_SOCKET: address, CLAUDE_CODE_MESSAGING_TOKEN: token } = process.env;
  const socket = address ? await dial(address) : undefined;
  if (!socket)
    throw new ForemanError(
      'unavailable',
      'It has no session inbox, which needs Claude Code 2.1.224 or later.',
    );
  const lines = [
    { type: 'auth', token },
    { type: 'user', message: { role: 'user', content: text } },
  ];
  await finished(socket.resume().end(lines.map((line) => `${JSON.stringify(line)}\n`).join('')), {
    readable: false,
  });
}

/**
 * Codex names its thread only in tool calls. Before the first, the Stop hook may have seen it: Codex starts a server
 * with each thread, and a thread's id begins with the time at which it was made.
 */
async function threadStartedWithUs(home: string): Promise<string | undefined> {
  const { listTurns } = await import('../turns/read.ts');
  const started = performance.timeOrigin;
  const distance = (id: string) => Math.abs(Number.parseInt(id.replace('-', '').slice(0, 12), 16) - started);
  return listTurns({ agent: 'codex', cwd: process.cwd(), since: started }, home)
    .flatMap(({ session_id: id }) => (id && distance(id) < THREAD_BIRTH_MARGIN_MS ? id : []))
    .sort((a, b) => distance(a) - distance(b))[0];
}

export async function queueForCodex(
  { text, folder }: Letter,
  knownThread: string | undefined,
  home: string,
): Promise<void> {
  const thread = knownThread ?? (await threadStartedWithUs(home));
  if (!thread) {
    throw new ForemanError(
      'unavailable',
      'Its thread is not known until it calls a dsh-foreman tool, or ends a turn with our hook on.',
    );
  }
  const { execa } = await import('execa');
  const program = findClient('codex', process.env.PATH, folder);
  // npm's shim on Windows would cut an argument at its first line break.
  const message = /\.cmd$/i.test(program) ? oneLine(text) : text;
  const args = ['queue', '--thread', thread, '--message', message];
  const { failed, stderr, code, timedOut } = await execa(program, args, {
    cwd: home,
    stdin: 'ignore',
    timeout: QUEUE_LIMIT_MS,
    reject: false,
  });
  if (failed)
    throw new ForemanError(
      'unavailable',
      `"codex queue" failed: ${timedOut ? 'it did not finish' : clip(oneLine(stderr || (code ?? '')), 300)}`,
    );
}
