import type { CallContext } from '../operations/operation.ts';
import type { Link } from '../shared/link.ts';

const reporters = new WeakMap<Link, Map<string, CallContext['report']>>();

function reportersOf(link: Link): Map<string, CallContext['report']> {
  const known = reporters.get(link);
  if (known) return known;
  const fresh = new Map<string, CallContext['report']>();
  reporters.set(link, fresh);
  link.listen<{ callId: string; line: string }>('progress', ({ callId, line }) => fresh.get(callId)?.(line));
  return fresh;
}

/** Calls one operation over an open connection. Aborting asks it to stop waiting, and it still answers. */
export async function callDaemon<Output>(
  link: Link,
  call: { callId: string; name: string; input: unknown },
  { caller, signal, report }: CallContext,
): Promise<Output> {
  const { callId } = call;
  const detach = new AbortController();
  const abort = () => (signal.reason === 'interrupt' ? link.notify('interrupt', { callId }) : detach.abort());
  reportersOf(link).set(callId, report);
  const answer = link.request<Output>('call', { ...call, caller }, detach.signal);
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  try {
    return await answer;
  } finally {
    signal.removeEventListener('abort', abort);
    reportersOf(link).delete(callId);
  }
}
