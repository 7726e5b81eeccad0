import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../shared/duration.ts';
import type { Agent, Context } from './harness-api.ts';

const USUAL_WAIT_MS = 10 * SECOND;
const LONGEST_WAIT_MS = 5 * MINUTE;

/**
 * Harness gives up on a rate limit after five tries, in about 15 s, which many workers on one key soon exceed.
 * A delegated worker keeps trying, for as long as its run's own limits allow.
 */
export function outlastRateLimits(ctx: Context, isDelegated: (agent: Agent) => boolean): void {
  ctx.on(
    'agent/request-error',
    async ({ agent, failure, signal }, next) => {
      const decision = await next();
      if (decision || failure.code !== 'RATE_LIMIT' || !isDelegated(agent)) return decision;
      // The random part keeps workers that were refused together from coming back together.
      const waitMs =
        Math.min(failure.providerRetryAfterMs || USUAL_WAIT_MS, LONGEST_WAIT_MS) * (1 + Math.random());
      return sleep(waitMs, { kind: 'retry' as const }, { signal }).catch(() => undefined);
    },
    { global: true, prepend: true },
  );
}
