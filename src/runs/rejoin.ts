import type { ConnectedHost } from '../harness/connected-host.ts';
import type { SessionSummary } from '../harness/host.ts';
import type { Hosts, HostUser } from '../harness/hosts.ts';
import { codeOf } from '../shared/errors.ts';
import { projectOf, type Run } from './run.ts';

/** Finds a run's session again after a break, and holds its host. */
export async function rejoinSession(
  run: Run,
  user: HostUser,
  hosts: Hosts,
): Promise<{ host: ConnectedHost; session: SessionSummary }> {
  const { sessionId, backend } = run;
  try {
    return await hosts.acquireFor(sessionId, user, backend);
  } catch (error) {
    // Harness stores a session before its first model request, and may have died sooner. Nothing has run then.
    const neverRan = run.workspace !== undefined && Object.keys(run.transcript.tokensByModel).length === 0;
    if (codeOf(error) !== 'not_found' || !neverRan) throw error;
  }
  await hosts.using(hosts.acquire(user, 'headless'), (host) =>
    host.call('createSession', { sessionId, path: projectOf(run), copy: run.copy?.folder }),
  );
  return hosts.acquireFor(sessionId, user, backend);
}
