import { recordHarnessTurn } from '../callbacks/turns/record.ts';
import { guarded } from './guard.ts';
import { textOf, type Context, type Session } from './harness-api.ts';

// A profile and an overlay may both name the plugin, and each copy sees the same event object.
const RECORDED = Symbol.for('dsh-foreman.recorded-turns');

/** Records the end of every turn but a subagent's. It needs neither the web host nor the daemon. */
export function recordTurns(ctx: Context, eventFile: string | undefined): void {
  const recorded: WeakSet<object> = Reflect.get(globalThis, RECORDED) ?? new WeakSet();
  Reflect.set(globalThis, RECORDED, recorded);
  const replies = new WeakMap<Session, string>();
  ctx.on(
    'session/event',
    guarded(ctx, (session, event) => {
      const { id, cwd = null, origin, agentPreset = null } = session.header;
      if (origin === 'subagent') return;
      if (event.type === 'turn/start') replies.delete(session);
      if (event.type === 'assistant/message')
        replies.set(session, textOf(event.data.message) || (replies.get(session) ?? ''));
      if (event.type !== 'turn/end' || recorded.has(event)) return;
      recorded.add(event);
      const title = ctx.get('sessionProjections')?.stateOf(session, 'title');
      recordHarnessTurn(
        {
          session_id: id,
          cwd,
          title: typeof title === 'string' ? title : null,
          turn: event.data.turn ?? null,
          reason: event.data.reason?.kind ?? 'error',
          reply: replies.get(session) ?? '',
        },
        agentPreset,
        eventFile,
      );
    }),
    { global: true },
  );
}
