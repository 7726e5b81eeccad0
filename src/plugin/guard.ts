import { messageOf } from '../shared/errors.ts';
import type { Context } from './harness-api.ts';

/** Wraps whatever Harness, a timer or a socket calls: an exception or a rejection there would end the user's Harness. */
export function guarded<Args extends unknown[]>(
  ctx: Context,
  work: (...args: Args) => unknown,
): (...args: Args) => void {
  const warn = (error: unknown) => ctx.logger.warn(`dsh-foreman: ${messageOf(error)}`);
  return (...args) => {
    try {
      const result = work(...args);
      if (result instanceof Promise) result.catch(warn);
    } catch (error) {
      warn(error);
    }
  };
}
