import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dshCandidates } from '../../src/harness/find-dsh.ts';
import { socketAddress } from '../../src/shared/sockets.ts';
import { gate, isRunning, read, sharedWorld } from '../support/delegation.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { say, startScriptedModel } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

describe('the windowless host', () => {
  const world = sharedWorld();
  const hostPids = async () => (await world.json(['daemon', 'status'])).hosts.map(({ pid }) => pid);

  test('is started once for callers that race, stays warm, and keeps its sessions to itself', async () => {
    const run = (index) => {
      world.model.on(`Racer ${index}.`, say(`Reply ${index}`));
      return world.json(['run', `Racer ${index}.`], { cwd: world.project() });
    };
    const results = await Promise.all([0, 1, 2, 3, 4, 5].map(run));
    const pids = await hostPids();
    await run(6);

    expect(results.map(({ text }) => text)).toEqual([0, 1, 2, 3, 4, 5].map((index) => `Reply ${index}`));
    expect(pids).toHaveLength(1);
    expect(await hostPids()).toEqual(pids);
    expect(existsSync(join(world.env.DSH_HOME, 'sessions'))).toBe(false);
    expect(read(world.env.DSH_HOME, 'profiles/web/cordis.patch.yml')).not.toContain('foreman');
  });

  test('is shown by open', async () => {
    const { url } = await world.json(['open', '--no-browser']);
    const signedIn = await fetch(url, { redirect: 'manual' });
    expect(new URL(url).hostname).toBe('127.0.0.1');
    expect(signedIn.headers.get('set-cookie')).toBeTruthy();
  });

  test('refuses other variables by name while it is busy, and restarts for them when idle', async () => {
    const other = await startScriptedModel();
    onTestFinished(other.close);
    const env = { DEEPSEEK_BASE_URL: other.url, DEEPSEEK_API_KEY: 'sk-another-made-up' };
    const hold = gate(say('Done.'));
    world.model.on('Keep it busy', hold.step);
    const busy = await world.json(['send', 'Keep it busy'], { cwd: world.project() });
    await hold.reached;

    const { error } = await world.json(['run', 'Elsewhere'], { cwd: world.project(), env });
    hold.open();
    await world.json(['wait', busy.run_id]);
    await world.json(['run', 'Elsewhere'], { cwd: world.project(), env });

    expect(error).toMatch(/busy.*DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL/);
    expect(error).not.toContain('sk-');
    expect(other.requests.map(({ headers }) => headers['x-api-key'])).toEqual(['sk-another-made-up']);
    expect(await hostPids()).toHaveLength(1);
  });

  test('ends with the daemon', async () => {
    const { pid, hosts } = await world.json(['daemon', 'status']);
    expect(await world.json(['daemon', 'stop'])).toEqual({ stopped: true });
    expect([pid, hosts[0].pid].filter(isRunning)).toEqual([]);
    expect(await world.json(['daemon', 'stop'])).toEqual({ stopped: false });
  });
});

describe("the user's Harness", () => {
  const world = sharedWorld();

  test('gets the work when it is open, also from a daemon that starts after it', async () => {
    const run = (env) => world.json(['run', 'Hello'], { cwd: world.project(), env });
    expect((await run({ DSH_FOREMAN_BACKEND: 'host' })).error).toContain('No open Harness');
    const harness = await openHarness(world);
    await world.cli(['daemon', 'stop']);

    const inWindow = await run();
    expect(inWindow).toMatchObject({ ok: true, backend: 'host' });
    expect((await world.json(['daemon', 'status'])).hosts).toMatchObject([{ pid: harness.pid }]);

    const windowless = await run({ DSH_FOREMAN_BACKEND: 'headless' });
    for (const { session_id, backend } of [inWindow, windowless]) {
      expect(await world.json(['run', 'Again', '--session', session_id])).toMatchObject({
        ok: true,
        backend,
      });
    }
    expect((await world.json(['sessions'])).map(({ backend }) => backend).toSorted()).toEqual([
      'headless',
      'host',
    ]);
  });
});

test.each([
  ['the daemon goes idle', () => {}],
  ['the daemon is killed', (pid) => process.kill(pid, 'SIGKILL')],
])('nothing of ours outlives the idle limit when %s', async (_name, act) => {
  const world = await createWorld({ DSH_FOREMAN_IDLE_S: '3' });
  onTestFinished(world.close);
  await world.json(['run', 'Hello'], { cwd: world.project() });
  const { pid, hosts } = await world.json(['daemon', 'status']);
  act(pid);
  await eventually(() => !isRunning(pid) && !isRunning(hosts[0].pid));
  expect(readdirSync(join(world.foremanHome, 'hosts'))).toEqual([]);
});

test('a home with spaces and Chinese, too long for a socket path, works or names the fix', async () => {
  const world = await createWorld();
  onTestFinished(world.close);
  world.env.DSH_FOREMAN_HOME = join(world.scratch, '很长的 名字'.repeat(8));
  mkdirSync(world.env.DSH_FOREMAN_HOME);
  const { error } = await world.json(['run', 'Hello'], { cwd: world.project() });
  expect(error).toEqual(process.platform === 'darwin' ? expect.stringContaining('shorter path') : null);
});

test('each system has its own places for dsh and the socket', () => {
  expect(dshCandidates({ HOME: '/Users/a' }, 'darwin')[0]).toBe(
    '/Applications/DeepSeek Harness.app/Contents/Resources/runtime/cli/bin/dsh',
  );
  expect(dshCandidates({ LOCALAPPDATA: String.raw`C:\Users\李 雷\AppData\Local` }, 'win32')).toEqual([
    'dsh',
    String.raw`C:\Users\李 雷\AppData\Local\Programs\DeepSeek Harness\resources\runtime\cli\bin\dsh.cmd`,
  ]);
  expect(dshCandidates({}, 'linux')).toEqual(['dsh']);
  expect(socketAddress(String.raw`C:\Users\A\daemon.sock`, 'win32')).toBe(
    socketAddress(String.raw`c:\users\a\daemon.sock`, 'win32'),
  );
  expect(socketAddress(String.raw`C:\Users\A\daemon.sock`, 'win32')).toMatch(
    /^\\\\\.\\pipe\\dsh-foreman-\w+$/,
  );
});
