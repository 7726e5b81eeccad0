import { beforeAll } from 'vitest';
import { sharedWorld } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';

/** A Node process that needs a larger heap dies. */
export const CAPPED = { NODE_OPTIONS: '--max-old-space-size=256' };

/** A shared world whose daemon runs under that cap. While `daemonPid` is the daemon's, it has not died. */
export function cappedWorld() {
  const world = sharedWorld();
  beforeAll(async () => {
    world.daemonPid = world.cli(['daemon', 'run'], { env: CAPPED }).pid;
    await eventually(async () => (await world.json(['daemon', 'status'])).pid === world.daemonPid);
  });
  return world;
}
