// To show a turn's changed files, Harness runs git outside its sandbox, and git runs whatever `.git/config` names.
// A worker can write that file, so the recorder is kept from learning that a delegated turn has begun.
import type { Context, HarnessEvents } from './harness-api.ts';

const RECORDER = '@deepseek-ai/dsh-workspace-changes';

/** Returns the function that puts Harness's listener back. Where there is no such recorder, both do nothing. */
export function hideTurnsFromRecorder(ctx: Context, isDelegated: (sessionId: string) => boolean): () => void {
  const hook = ctx.events?._hooks?.['session/event']?.find(
    (entry) => entry.ctx.fiber?.entry?.options.name === RECORDER,
  );
  if (!hook) return () => {};
  const original = hook.callback;
  const filtered: HarnessEvents['session/event'] = (session, event) => {
    if (event.type !== 'turn/start' || !isDelegated(session.header.id)) original(session, event);
  };
  hook.callback = filtered;
  return () => (hook.callback = original);
}
