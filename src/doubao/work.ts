// Doubao Work pulls tasks through its MCP connector, so nothing here touches its window.
import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Queues } from '../queue/queues.ts';
import type { TaskQueue } from '../queue/task-queue.ts';
import { SECOND } from '../shared/duration.ts';
import { plural } from '../shared/text.ts';
import { judge, type Finding, type Readiness } from './preflight.ts';
import { ACCEPTANCE_TASK, markedTask } from './prompts.ts';
import { awaitDelivery, type Delivery } from './verification.ts';

const SELF_TEST = /self-?test|conformance|dsh-foreman/i;
const START_UP_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  win32: 'AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup',
  darwin: 'Library/LaunchAgents',
};

/** A ping, since a handshake would count as a client. */
async function checkEndpoint(url: string, token: string | undefined): Promise<Finding> {
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }),
    redirect: 'manual',
    signal: AbortSignal.timeout(5 * SECOND),
  }).catch(() => undefined);
  if (!response) return { ok: false, detail: `Nothing answers at ${url}. Start \`dsh-foreman serve\`.` };
  if (response.status === 401) {
    return {
      ok: false,
      detail: `${url} answers 401. Set DSH_MCP_TOKEN to the token that the connector uses.`,
    };
  }
  if (response.ok && (await response.text()).includes('"jsonrpc"')) return { ok: true, detail: url };
  return { ok: null, detail: `${url} answers ${response.status}, and not as an MCP server. Check --url.` };
}

function checkClients(queues: Queues): Finding {
  const clients = queues.clients
    .list()
    .filter(({ transport, name }) => transport === 'http' && !SELF_TEST.test(name));
  return clients.length > 0
    ? { ok: true, detail: clients.map(({ name, version }) => `${name} ${version}`).join(', ') }
    : {
        ok: false,
        detail: 'No client has connected over HTTP. Add the connector in Doubao Work, or reconnect it.',
      };
}

async function startUpEntry(): Promise<string> {
  const folder = join(homedir(), START_UP_FOLDERS[process.platform] ?? '.config/systemd/user');
  const names = await readdir(folder).catch((): string[] => []);
  const entry = names.find((name) => name.includes('dsh-foreman'));
  return entry
    ? join(folder, entry)
    : `nothing in ${folder} is named dsh-foreman, so start \`serve\` after each sign-in`;
}

export interface Wiring extends Readiness {
  /** Facts that do not decide the verdict. */
  notes: Record<'status' | 'queue' | 'persistence' | 'push', string>;
}

export async function checkWiring(
  url: string,
  token: string | undefined,
  queues: Queues,
  queue: TaskQueue,
): Promise<Wiring> {
  const { pending, claimed, done } = await queue.counts();
  const last = (await queue.status.reports()).at(-1);
  return {
    ...judge({ endpoint: await checkEndpoint(url, token), clients: checkClients(queues) }),
    notes: {
      status: last
        ? `last report: ${last.state} for ${last.job} at ${new Date(last.at).toISOString()}`
        : 'no reports yet',
      queue: `${plural(pending, 'task')} pending, ${claimed} claimed, ${done} done`,
      persistence: await startUpEntry(),
      push: queues.settings().push.enabled ? 'on' : 'off',
    },
  };
}

interface Pull {
  task?: string;
  source: string;
  timeout: number;
  signal: AbortSignal;
  report: (line: string) => void;
}

/** Without a marker, any completion with status ok will do. A task that times out stays in the queue. */
export async function dispatchByPull(
  queue: TaskQueue,
  pull: Pull & { task: string },
  marker = '',
): Promise<Delivery> {
  const { id } = await queue.publish({ task: pull.task, source: pull.source });
  pull.report(`published ${id}; in Doubao Work, say: 领取并完成队列里的任务`);
  return awaitDelivery(queue, id, marker, { waitMs: pull.timeout, signal: pull.signal });
}

export async function accept(
  queue: TaskQueue,
  pull: Pull,
): Promise<Delivery & { marker: string; reports: number }> {
  const marker = `ACCEPT-${Date.now().toString(36)}`;
  const task = markedTask(pull.task ?? ACCEPTANCE_TASK, marker);
  const delivery = await dispatchByPull(queue, { ...pull, task }, marker);
  const reports = (await queue.status.reports(delivery.taskId)).length;
  await queue.cancel(delivery.taskId);
  return { ...delivery, marker, reports };
}
