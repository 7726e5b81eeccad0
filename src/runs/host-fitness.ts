// Whether a host can run a task as it was asked, and as safely.
import type { ConnectedHost } from '../harness/connected-host.ts';
import { sandboxFix } from '../harness/sandbox-fix.ts';
import type { Caller } from '../shared/caller.ts';
import { ForemanError } from '../shared/errors.ts';
import type { RunResources } from './context.ts';
import { goalOf } from './messages.ts';
import type { Place } from './placement.ts';
import type { Task } from './run.ts';

export function assertCapable({ info }: ConnectedHost, task: Task): void {
  const needs = { teams: task.team, read_only: task.readOnly, goals: goalOf(task.message) !== undefined };
  const [lacking] =
    Object.entries(needs).find(([name, needed]) => needed && info.missing.includes(name)) ?? [];
  if (lacking) {
    throw new ForemanError(
      'unavailable',
      `This Harness has no support for ${lacking}. Turn it on in Harness's plugins, or send the task without it.`,
    );
  }
}

/** Harness would take the task, and then refuse each of the worker's commands. */
export async function assertSandbox({ host, session }: Place): Promise<void> {
  if ((await host.call('sandboxProblem', {})) === null) return;
  const { preset } = await host.call('getAccess', { sessionId: session?.session_id });
  if (preset === 'danger-full-access') return;
  // Harness looks for a sandbox only once.
  const restart = host.info.backend === 'host' ? 'restart Harness' : 'run "dsh-foreman daemon stop"';
  throw new ForemanError(
    'unavailable',
    `Harness has no working sandbox, so no command or check could run. ${sandboxFix(process.platform)} Then ${restart}.`,
  );
}

/** A token's folders bound it only as long as the sandbox does. */
export async function assertConfined(
  { host, session }: Place,
  { folders }: Caller,
  { store }: RunResources,
): Promise<void> {
  if (!folders) return;
  const sessionId = session?.session_id;
  // A read-only run hides the session's own setting until it ends.
  const hidden = sessionId === undefined ? undefined : store.lastStartedIn(sessionId)?.accessBefore;
  const { preset } = hidden ?? (await host.call('getAccess', { sessionId }));
  if (preset !== 'danger-full-access') return;
  throw new ForemanError(
    'refused',
    session
      ? `Session ${sessionId} has full access, which reaches beyond this token's folders. Use a new session.`
      : "Harness gives new sessions full access, which reaches beyond this token's folders. Its owner can change that default.",
  );
}
