import { once } from 'node:events';
import type { ConnectedHost } from '../harness/connected-host.ts';
import type { ModelChoice, ModelInfo, SessionEvent, SessionSummary } from '../harness/host.ts';
import { chooseModel } from '../harness/models.ts';
import type { DaemonContext } from '../operations/operation.ts';
import { assertDepth } from './admission.ts';
import { taskFolder } from './folders.ts';

export interface OpenSession {
  session_id: string;
  model: ModelChoice;
  models: ModelInfo[];
}

export function openSession(
  request: { session_id?: string; cwd?: string; model?: string; reasoning_effort?: string },
  { services: { directory, hosts, home }, caller }: DaemonContext,
): Promise<OpenSession> {
  async function settle(host: ConnectedHost, place: SessionSummary | string): Promise<OpenSession> {
    const catalog = await host.call('catalog', {});
    const isNew = typeof place === 'string';
    const current = (isNew ? null : place.model) ?? catalog.default;
    const model = chooseModel(
      catalog,
      current,
      { model: request.model, effort: request.reasoning_effort },
      caller.env,
    );
    if (isNew) host.sessionsOpened += 1;
    const sessionId = isNew
      ? (await host.call('createSession', { path: place })).sessionId
      : place.session_id;
    if (model !== current) await host.call('selectModel', { sessionId, model });
    return { session_id: sessionId, model, models: catalog.models };
  }

  assertDepth(caller);
  if (request.session_id !== undefined) return directory.inSession(request.session_id, caller, settle);
  const folder = taskFolder(request.cwd, home, caller);
  return hosts.using(hosts.acquire(caller), (host) => settle(host, folder));
}

export async function streamSession(
  sessionId: string,
  { services, signal, report }: DaemonContext,
): Promise<void> {
  const relay = (event: SessionEvent) => report(JSON.stringify(event));
  services.runs.events.on(sessionId, relay);
  report('');
  if (!signal.aborted) await once(signal, 'abort');
  services.runs.events.off(sessionId, relay);
}
