// Harness keeps every session that it has opened in memory, and has no call to close one: the only way is the handle
// that it drops when it makes the agent. In the windowless host, which is ours alone, we keep those handles.
import type { HarnessHost } from '../harness/host.ts';
import { guarded } from './guard.ts';
import { service, type AgentHandle, type Context } from './harness-api.ts';

const KEPT_SESSIONS = 20;

type Method = (params: { sessionId?: string }, signal?: AbortSignal) => Promise<unknown>;

function onEachAgent(ctx: Context, made: (handle: AgentHandle, wasStored: boolean) => void): void {
  const registry: object = Object.getPrototypeOf(service(ctx, 'agents'));
  for (const name of ['create', 'resume']) {
    const original: unknown = Reflect.get(registry, name);
    if (typeof original !== 'function') continue;
    Reflect.set(registry, name, async function (this: unknown, ...args: unknown[]) {
      const handle: AgentHandle = await Reflect.apply(original, this, args);
      guarded(ctx, made)(handle, name === 'resume');
      return handle;
    });
  }
}

/** The same host, holding only the last few finished sessions. Harness loads any other again when it is named. */
export function unloadingFinished(ctx: Context, host: HarnessHost): HarnessHost {
  const handles = new Map<string, AgentHandle>();
  /** Stored and in no run. The one used longest ago comes first. */
  const finished = new Set<string>();
  const inRun = new Set<string>();
  const unloading = new Map<string, Promise<unknown>>();

  onEachAgent(ctx, (handle, wasStored) => {
    if (!handle.dispose || handle.agent.session.header.origin === 'subagent') return;
    handles.set(handle.agent.id, handle);
    if (wasStored && !inRun.has(handle.agent.id)) finished.add(handle.agent.id);
  });

  async function unload(sessionId: string): Promise<void> {
    const { activity } = await host.activity({ sessionId });
    // A job that was left running, such as a dev server, would end with its session.
    if (activity.length > 0) return void finished.add(sessionId);
    await handles.get(sessionId)?.dispose?.();
    handles.delete(sessionId);
  }

  function trim(): void {
    // An open window would take the session for deleted.
    if (ctx.get('webServer')?.upgradedSockets?.size !== 0) return;
    for (const sessionId of [...finished].slice(0, -KEPT_SESSIONS)) {
      finished.delete(sessionId);
      const done = Promise.allSettled([unload(sessionId)]).then(() => unloading.delete(sessionId));
      unloading.set(sessionId, done);
    }
  }

  const methods: HarnessHost = {
    ...host,
    // Loading one session is quicker than listing them all, and no other Harness could want its lock.
    async findSession(params) {
      await Promise.allSettled([service(ctx, 'sessionController').resolveAgent(params.sessionId)]);
      trim();
      return host.findSession(params);
    },
    watch(params) {
      inRun.add(params.sessionId);
      finished.delete(params.sessionId);
      return host.watch(params);
    },
    async unwatch(params) {
      await host.unwatch(params);
      inRun.delete(params.sessionId);
      finished.add(params.sessionId);
      trim();
    },
  };
  const inTurn =
    (method: Method): Method =>
    async (params, signal) => {
      const { sessionId = '' } = params;
      if (unloading.has(sessionId)) await unloading.get(sessionId);
      if (finished.delete(sessionId)) finished.add(sessionId);
      return method(params, signal);
    };
  const entries = Object.entries(methods).map(([name, method]) => [name, inTurn(method as Method)]);
  return Object.fromEntries(entries) as HarnessHost;
}
