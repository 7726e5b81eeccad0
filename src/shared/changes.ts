/** Wakes whoever waits for "something changed", so that they can look again. */
export class Changes {
  readonly #listeners = new Set<() => void>();

  announce(): void {
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves to true once `condition` holds, or to false when the signal aborts or the time is up. */
  async until(condition: () => boolean, signal?: AbortSignal, timeoutMs?: number): Promise<boolean> {
    if (condition()) return true;
    if (signal?.aborted) return false;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const giveUp = () => resolve(false);
    const unsubscribe = this.subscribe(() => condition() && resolve(true));
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
    signal?.addEventListener('abort', giveUp);
    try {
      return await promise;
    } finally {
      unsubscribe();
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    }
  }
}

/** Rejects with the signal's reason as soon as it aborts, leaving `work` to finish unobserved. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = () => reject(signal.reason);
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  try {
    return await Promise.race([aborted, work]);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** Runs `work` under a signal that also aborts, with the reason `timeout`, after `ms`. No `ms`, or 0, sets no limit. */
export async function withTimeLimit<T>(
  signal: AbortSignal,
  ms: number | undefined,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  if (!ms) return work(signal);
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort('timeout'), ms);
  try {
    return await work(AbortSignal.any([signal, limit.signal]));
  } finally {
    clearTimeout(timer);
  }
}
