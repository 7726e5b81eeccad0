import { SECOND } from '../shared/duration.ts';
import { codeOf, messageOf } from '../shared/errors.ts';
import type { Change } from './types.ts';

export const OUTAGE_RETRY_MS = SECOND;

export interface Patience {
  /** Unlimited if absent. */
  waitMs?: number;
  signal?: AbortSignal;
  /** Is told when an outage begins. */
  report?: (line: string) => void;
}

/** Tells listeners and blocked calls what has changed. */
export class Changes {
  readonly #listeners = new Set<(change: Change) => void>();

  readonly emit = (change: Change): void => {
    for (const listener of this.#listeners) listener(change);
  };

  /** Returns the function that stops listening. */
  listen(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Repeats a call for as long as the engine is out of reach. It is tried once even after an abort. */
  async despiteOutage<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const attempt = async () => ({ value: await call() });
    return ((await this.until(() => false, attempt, { signal })) ?? (await attempt())).value;
  }

  /**
   * Tries `attempt` now and after each change that `matters`, until it gives a value or patience runs out.
   * It rides out an outage of the engine, and reports one only if the wait ends during it.
   */
  async until<T>(
    matters: (change: Change) => boolean,
    attempt: () => Promise<T | undefined>,
    { waitMs = Infinity, signal, report }: Patience,
  ): Promise<T | undefined> {
    const deadline = performance.now() + waitMs;
    let isOut = false;
    let woken = Promise.withResolvers<void>();
    const wake = () => woken.resolve();
    const stopListening = this.listen((change) => (change.kind === 'resync' || matters(change)) && wake());
    signal?.addEventListener('abort', wake);
    try {
      while (!signal?.aborted) {
        // Made before the attempt, so that a change during it is not missed.
        woken = Promise.withResolvers();
        let pauseMs = Infinity;
        try {
          const value = await attempt();
          isOut = false;
          if (value !== undefined || performance.now() >= deadline) return value;
        } catch (error) {
          if (codeOf(error) !== 'unavailable' || performance.now() >= deadline) throw error;
          if (!isOut) report?.(`${messageOf(error)} Still trying.`);
          isOut = true;
          pauseMs = OUTAGE_RETRY_MS;
        }
        pauseMs = Math.min(pauseMs, deadline - performance.now());
        const timer = pauseMs === Infinity ? undefined : setTimeout(wake, Math.max(0, Math.ceil(pauseMs)));
        await woken.promise;
        clearTimeout(timer);
      }
      return undefined;
    } finally {
      stopListening();
      signal?.removeEventListener('abort', wake);
    }
  }
}
