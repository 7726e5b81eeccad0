// dsh-ai-bridge's queue file: one line for each publish, claim and completion.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { decodeText } from '../shared/decode.ts';
import { ForemanError } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import type { TaskState } from './types.ts';

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('publish'), id: z.string(), task: z.string(), source: z.string().optional() }),
  z.object({ type: z.enum(['claim', 'complete']), id: z.string() }),
]);

interface BridgeTask {
  id: string;
  task: string;
  source?: string;
  state: TaskState;
}

export const bridgeLogFile = (env: Environment): string =>
  env.DSH_QUEUE_FILE ??
  join(
    env.DSH_HOME ? join(env.DSH_HOME, 'mcp-connector') : join(homedir(), '.dsh-mcp-connector'),
    'tasks.jsonl',
  );

function parseLine(line: string) {
  try {
    return event.parse(JSON.parse(line));
  } catch {
    // A writer that died leaves a torn line.
    return undefined;
  }
}

/** Its tasks, oldest first, and the numbers of the lines that could not be read. */
export function readBridgeLog(file: string): { tasks: BridgeTask[]; unreadable: number[] } {
  if (!existsSync(file))
    throw new ForemanError('not_found', `There is no file ${file}. Name dsh-ai-bridge's tasks.jsonl.`);
  const tasks = new Map<string, BridgeTask>();
  const unreadable: number[] = [];
  for (const [index, line] of decodeText(readFileSync(file), file)
    .split(/\r\n?|\n/)
    .entries()) {
    if (line.trim() === '') continue;
    const entry = parseLine(line);
    const known = entry && tasks.get(entry.id);
    if (!entry) unreadable.push(index + 1);
    else if (entry.type === 'publish') tasks.set(entry.id, known ?? { ...entry, state: 'pending' });
    else if (known && known.state !== 'done') known.state = entry.type === 'claim' ? 'claimed' : 'done';
  }
  if (tasks.size === 0 && unreadable.length > 0)
    throw new ForemanError(
      'invalid_input',
      `No line of ${file} is a task. Name dsh-ai-bridge's tasks.jsonl.`,
    );
  return { tasks: [...tasks.values()], unreadable };
}
