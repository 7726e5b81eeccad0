import { SESSION_MARK, type HarnessHost, type SessionEvent } from '../harness/host.ts';
import { SECOND } from '../shared/duration.ts';
import { Asks } from './asks.ts';
import { hideTurnsFromRecorder } from './change-recorder.ts';
import type { DaemonLine } from './daemon-line.ts';
import { guarded } from './guard.ts';
import { agentOf, rootOf, service, type Agent, type Context } from './harness-api.ts';
import { loggedSince, toLogEvent } from './log-events.ts';
import { outlastRateLimits } from './rate-limit.ts';

// An MCP server that Harness starts runs outside the sandbox and carries no depth, so ours would be a way out.
const OWN_MCP_TOOL = /^mcp__.+__(dsh_\w+|task_publish)$/;

/** Everything about sessions that the daemon has delegated to: their events, asks and messages. */
export function delegationMethods(
  ctx: Context,
  line: DaemonLine,
): Pick<HarnessHost, 'watch' | 'unwatch' | 'prompt' | 'settleAsk'> {
  const delegated = new Map<string, { depth: number; streamedAt: number }>();
  const send = (sessionId: string, event: SessionEvent) => line.link?.notify('event', { sessionId, event });
  const delegationOf = (agent: Agent | undefined) => agent && delegated.get(rootOf(ctx, agent.session));
  const asks: Asks = new Asks(
    ctx,
    (sessionId) => delegated.has(sessionId),
    (sessionId) => delegated.has(sessionId) && send(sessionId, { type: 'asks', asks: asks.of(sessionId) }),
  );

  ctx.on(
    'session/event',
    guarded(ctx, (session, raw) => {
      const root = rootOf(ctx, session);
      const event = delegated.has(root) && toLogEvent(session.header.id, raw);
      if (event) send(root, event);
    }),
    { global: true },
  );
  ctx.on(
    'agent/assistant-stream',
    guarded(ctx, ({ agent, frame }) => {
      const { type, text } = frame.chunk ?? {};
      if (text && delegated.has(agent.id) && (type === 'text-delta' || type === 'reasoning-delta'))
        send(agent.id, { type: 'text', text, reasoning: type === 'reasoning-delta' });
      const delegation = delegationOf(agent);
      if (!delegation || frame.type !== 'chunk' || Date.now() - delegation.streamedAt < SECOND) return;
      delegation.streamedAt = Date.now();
      send(rootOf(ctx, agent.session), { type: 'streaming' });
    }),
    { global: true },
  );

  outlastRateLimits(ctx, (agent) => delegationOf(agent) !== undefined);

  ctx.inject(
    ['shellEnv', 'tools'],
    guarded(ctx, (scope: Context) => {
      service(scope, 'shellEnv').register({
        name: 'dsh-foreman',
        variables: {
          [SESSION_MARK]: { description: 'The delegated session that this process belongs to.' },
          DSH_FOREMAN_DEPTH: { description: 'How many delegations deep this session is.' },
        },
        resolve({ agent }): Record<string, string> {
          const delegation = delegationOf(agent);
          if (!agent || !delegation) return {};
          return { [SESSION_MARK]: rootOf(ctx, agent.session), DSH_FOREMAN_DEPTH: String(delegation.depth) };
        },
      });
      service(scope, 'tools').guard(({ name, agent }) =>
        OWN_MCP_TOOL.test(name) && delegationOf(agent)
          ? 'This task was itself delegated, and delegation stops at this depth. Do the work here or use a subagent.'
          : undefined,
      );
    }),
  );

  // Only while there is a delegation: Harness could not unload a listener that we have replaced.
  let restoreRecorder: (() => void) | undefined;
  function guardRecorder(): void {
    restoreRecorder?.();
    restoreRecorder = delegated.size > 0 ? hideTurnsFromRecorder(ctx, (id) => delegated.has(id)) : undefined;
  }
  ctx.effect(() => () => restoreRecorder?.());

  return {
    async watch({ sessionId, depth, since }) {
      await agentOf(ctx, sessionId);
      delegated.set(sessionId, { depth, streamedAt: 0 });
      guardRecorder();
      const events = since === undefined ? [] : await loggedSince(ctx, sessionId, since);
      return { events, asks: asks.of(sessionId) };
    },

    async unwatch({ sessionId }) {
      delegated.delete(sessionId);
      guardRecorder();
    },

    async prompt({ sessionId, requestId, text, steer }) {
      await service(ctx, 'sessionController').prompt(
        { sessionId, requestId, mode: steer ? 'steer' : 'queue', content: [{ type: 'text', text }] },
        new AbortController().signal,
      );
    },

    settleAsk: asks.settle,
  };
}
