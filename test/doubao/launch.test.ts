// The "app" is a script with a name of its own that starts Chromium, so no other process can be taken for it.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findChromium } from '../../scripts/programs.ts';
import { createWorld } from '../support/world.ts';
import { closedPort } from './stand-in.ts';

test.runIf(process.platform === 'linux')(
  'only --restart ends a running app, and opening the port comes with a warning',
  async () => {
    const world = await createWorld();
    const executable = join(world.scratch, `app-${randomUUID().slice(0, 8)}`);
    const env = { DOUBAOWORK_EXE: executable, DOUBAOWORK_CDP_PORT: String(await closedPort()) };
    const debug = (...args) => world.cli(['doubao', 'work-debug', ...args], { env });
    const pids = async () =>
      (await world.exec('pgrep', ['-f', `^/bin/sh ${executable}`])).stdout
        .split('\n')
        .filter(Boolean)
        .map(Number);
    onTestFinished(async () => {
      for (const pid of await pids()) process.kill(pid);
      await expect.poll(pids, { timeout: 20_000 }).toEqual([]);
      await world.close();
    });
    expect((await debug('--launch')).exitCode).toBe(8);

    const script = `#!/bin/sh
"${findChromium()}" --headless --no-sandbox --user-data-dir="$HOME/profile" "$@" >/dev/null 2>&1 &
trap 'kill $!; wait' TERM
wait`;
    writeFileSync(executable, script, { mode: 0o755 });
    const { pid } = world.exec(executable, []);
    await expect.poll(pids).toEqual([pid]);
    expect(await debug('--launch')).toMatchObject({
      exitCode: 3,
      stdout: expect.stringContaining('--restart'),
    });
    expect((await world.json(['doubao', 'doctor', '--target', 'work'], { env })).reasons[0]).toContain(
      'running without debug port',
    );
    expect(await pids()).toEqual([pid]);

    expect(await debug('--restart')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('any program on this machine'),
    });
    expect(await pids()).toEqual([expect.toSatisfy((now) => now !== pid)]);
    expect((await debug()).exitCode).toBe(0);
  },
);
