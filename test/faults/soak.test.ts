import { expect, test } from 'vitest';
import { runSoak } from './run-soak.ts';

test(
  'through kills, model faults and a full disk, no run is lost, doubled, stuck or wrongly verified',
  { timeout: 400_000 },
  async ({ skip }) => {
    skip(process.platform !== 'linux', 'it finds its processes in /proc');
    const { faults, problems, verified, noDisk } = await runSoak(22, 1);

    expect(problems).toEqual({
      lost: [],
      doubled: [],
      stuck: [],
      'wrongly verified': [],
      'left running': [],
    });
    expect(verified).toBeGreaterThan(0);
    expect(Object.keys(faults)).toEqual(
      expect.arrayContaining(['client', 'daemon', 'host', 'model error', 'model stall']),
    );
    skip(noDisk !== undefined, `the rest passed, but no disk could be mounted to fill: ${noDisk}`);
    expect(faults['full disk']).toBeGreaterThan(0);
  },
);
