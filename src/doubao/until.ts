import { setTimeout as sleep } from 'node:timers/promises';

interface Patience {
  timeoutMs: number;
  everyMs?: number;
  signal?: AbortSignal;
}

/** Doubao announces nothing, so its state is read until it gives a value. Undefined when the time is up. */
export async function until<T>(
  read: () => Promise<T | false | undefined>,
  { timeoutMs, everyMs = 100, signal }: Patience,
): Promise<T | undefined> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await read();
    if (value !== undefined && value !== false) return value;
    const left = deadline - Date.now();
    if (left <= 0) return undefined;
    await sleep(Math.min(everyMs, left), undefined, { signal });
  }
}
