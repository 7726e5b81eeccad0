import type { ConnectedHost } from '../harness/connected-host.ts';
import type { HarnessHost } from '../harness/host.ts';
import { killSessionProcesses } from '../harness/processes.ts';

const SIGTERM_GRACE_MS = 500;

/** Stops everything in a session, and resolves when its processes are gone. */
export async function stopSession(host: ConnectedHost, sessionId: string): ReturnType<HarnessHost['stop']> {
  // Harness goes first: a command that died before the turn was stopped would cost another model request.
  const impatience = setTimeout(
    () => void Promise.allSettled([killSessionProcesses(sessionId)]),
    SIGTERM_GRACE_MS,
  );
  try {
    return await host.call('stop', { sessionId });
  } finally {
    clearTimeout(impatience);
    await killSessionProcesses(sessionId);
  }
}
