import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { TaskQueue } from '../queue/task-queue.ts';
import { formatDuration } from '../shared/duration.ts';
import { messageOf } from '../shared/errors.ts';
import { PRIVATE_FILE } from '../shared/home.ts';
import { reach } from './connection.ts';
import type { Mode } from './figures.ts';
import { state } from './readings.ts';
import type { Target } from './target.ts';

/** `ok` is null where it could not be told. */
export interface Finding {
  ok: boolean | null;
  detail: string;
}

export interface Readiness {
  verdict: 'ready' | 'not-ready' | 'unknown';
  reasons: string[];
  dimensions: Record<string, Finding>;
}

export function judge(dimensions: Record<string, Finding>): Readiness {
  const findings = Object.values(dimensions);
  const failed = findings.filter(({ ok }) => ok === false);
  const blocking = failed.length > 0 ? failed : findings.filter(({ ok }) => ok === null);
  const verdict = failed.length > 0 ? 'not-ready' : blocking.length > 0 ? 'unknown' : 'ready';
  return { verdict, reasons: blocking.map(({ detail }) => detail), dimensions };
}

const UNCHECKED: Finding = { ok: null, detail: 'not checked' };

const CAPABILITY: Record<Mode, Finding> = {
  work: { ok: true, detail: 'work mode has a shell and connectors' },
  chat: { ok: false, detail: 'Chat mode has no shell or connectors. Run `dsh-foreman doubao mode work`.' },
  unknown: { ok: null, detail: 'Whether it can run commands depends on the mode.' },
};

async function checkApp(target: Target, assumed: Mode | undefined): Promise<Record<string, Finding>> {
  const reached = await reach(target);
  if (reached.state !== 'connected') {
    return { connectivity: { ok: false, detail: reached.advice }, mode: UNCHECKED, capability: UNCHECKED };
  }
  const { mode, error } = assumed ? { mode: assumed, error: undefined } : await state(target);
  const unread = `The mode is unread: ${error ?? 'the page may still be loading.'} Try again, or state it with --mode.`;
  return {
    connectivity: { ok: true, detail: `port ${target.port}, ${reached.endpoint.browser}` },
    mode: mode === 'unknown' ? { ok: null, detail: unread } : { ok: true, detail: mode },
    capability: CAPABILITY[mode],
  };
}

async function checkQueue(openQueue: () => Promise<TaskQueue>): Promise<Record<string, Finding>> {
  try {
    const queue = await openQueue();
    // Reading takes the store's write lock, so this also shows that reports can be stored.
    const open = (await queue.status.jobs()).filter((job) => job.open);
    const names = open.map(({ job, stale, idleMs }) =>
      stale ? `${job} (silent for ${formatDuration(idleMs)})` : job,
    );
    const busy = `Still open: ${names.join(', ')}. Wait, or close it with \`dsh-foreman doubao status fail --job ID\`.`;
    return {
      activity: open.length > 0 ? { ok: false, detail: busy } : { ok: true, detail: 'no open job' },
      channel: { ok: true, detail: queue.engine.location },
    };
  } catch (error) {
    return {
      activity: UNCHECKED,
      channel: { ok: false, detail: `Reports cannot be stored: ${messageOf(error)}` },
    };
  }
}

/** Everything a command needs to decide whether it may touch the app. */
export interface Gate {
  target: Target;
  home: string;
  openQueue: () => Promise<TaskQueue>;
  signal: AbortSignal;
  mode?: Mode;
  preflight?: boolean;
  force?: boolean;
}

/** Has no side effect, in the app or in the queue. */
export const preflight = async ({ target, mode, openQueue }: Gate): Promise<Readiness> =>
  judge({ ...(await checkApp(target, mode)), ...(await checkQueue(openQueue)) });

export interface Refusal extends Readiness {
  ok: false;
  refused: true;
}

export const refusalOf = (readiness: Readiness): Refusal | undefined =>
  readiness.verdict === 'ready' ? undefined : { ok: false, refused: true, ...readiness };

/** Why the command must not go on, if there is a reason. An override is written down. */
export async function passGate(gate: Gate): Promise<Refusal | undefined> {
  const refusal = gate.preflight === false ? undefined : refusalOf(await preflight(gate));
  // The caller may have given up while another command had its turn.
  gate.signal.throwIfAborted();
  if (!refusal || !gate.force) return refusal;
  const event = { type: 'override', at: Date.now(), verdict: refusal.verdict, reasons: refusal.reasons };
  await appendFile(join(gate.home, 'doubao-overrides.jsonl'), `${JSON.stringify(event)}\n`, PRIVATE_FILE);
  return undefined;
}
