import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readNotice } from '../../src/setup/notice.ts';
import { badgeOf, launchBrowser, openWindow } from '../panel/window.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { connectMcp } from '../support/mcp.ts';
import { say } from '../support/scripted-model.ts';
import { cliOf, copyOfPackage, freshWorld, readJson, VERSION } from './support.ts';

const NEWER = '99.0.0';
const daemonOf = (world) => world.json(['daemon', 'status']);
const installedVersion = (world) => readJson(world.foremanHome, 'app/current/package.json').version;

/** Starts a run that stays active until the returned function is called. */
async function holdRun(world) {
  const { promise, resolve } = Promise.withResolvers();
  world.model.on('Take your time', () => promise);
  const run = world.json(['run', 'Take your time', '--no-review'], { cwd: world.project() });
  await eventually(() => world.model.requestsWith('Take your time').length > 0);
  return () => (resolve(say('Finished.')), run);
}

test('a newer version takes over after the active run; conversations and windows carry on, and are told once', async () => {
  const world = await freshWorld();
  const newer = cliOf(world, copyOfPackage(join(world.scratch, 'newer'), NEWER));
  const harness = await openHarness(world);
  const page = await openWindow(await launchBrowser(world), harness.url);
  await badgeOf(page).waitFor();
  const { client } = await connectMcp(world);
  const texts = async () =>
    (await client.callTool({ name: 'dsh_list_runs' })).content.map(({ text }) => text);
  await texts();
  const finish = await holdRun(world);

  expect((await newer(['runs'])).stderr).toContain('as soon as no run is active');
  expect(await daemonOf(world)).toMatchObject({ version: VERSION, active_runs: 1 });
  const { state, run_id } = await finish();
  expect(state).toBe('completed');

  const told = await eventually(async () => (await texts())[1]);
  expect(told).toContain(`updated to ${NEWER}`);
  expect(await texts()).toEqual([expect.stringContaining(run_id)]);
  await eventually(async () => (await daemonOf(world)).hosts.some(({ pid }) => pid === harness.pid));
  await page.locator('.dshf-notice', { hasText: 'updated' }).waitFor();
});

test('calls made during a handover each happen exactly once', async () => {
  const world = await freshWorld();
  const newer = cliOf(world, copyOfPackage(join(world.scratch, 'newer'), NEWER));
  const mcp = await connectMcp(world);
  await world.cli(['models']);
  const { pid } = await daemonOf(world);
  let published = 0;

  const update = newer(['setup', '--yes']);
  await eventually(async () => {
    expect(await mcp.tool('task_publish', { task: `task ${++published}` })).toMatchObject({ isError: false });
    return readNotice(world.foremanHome) && !isRunning(pid);
  });

  expect((await update).exitCode).toBe(0);
  expect((await mcp.tool('task_list', { limit: 1000 })).text.match(/task \d+/g)).toHaveLength(published);
  expect((await daemonOf(world)).version).toBe(NEWER);
});

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('a version that fails its self-check leaves the old one serving, and says why', async () => {
  const world = await freshWorld();
  const folder = copyOfPackage(join(world.scratch, 'broken'), NEWER);
  fs.writeFileSync(join(folder, 'dist', 'plugin.js'), 'throw new Error("a bad build");');
  await world.cli(['setup', '--yes']);
  const { pid } = await world.json(['daemon', 'start']);

  const [call, setup] = [
    await cliOf(world, folder)(['runs']),
    await cliOf(world, folder)(['setup', '--yes']),
  ];

  expect(call).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/self-check.*a bad build.*goes on serving/),
  });
  expect(setup).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('a bad build') });
  expect(await daemonOf(world)).toMatchObject({ pid, version: VERSION });
  expect(installedVersion(world)).toBe(VERSION);
  expect(fs.readdirSync(join(world.foremanHome, 'app'))).toHaveLength(2);
});

test('an older version replaces neither the installed copy nor the daemon', async () => {
  const world = await freshWorld();
  await cliOf(world, copyOfPackage(join(world.scratch, 'newer'), NEWER))(['setup', '--yes']);

  expect((await world.json(['setup', '--yes'])).steps[0]).toMatchObject({ id: 'app', status: 'kept' });
  expect((await world.json(['daemon', 'start'])).version).toBe(NEWER);
  expect(installedVersion(world)).toBe(NEWER);
});

test('a daemon that is stopped while a newer version waits stays stopped', async () => {
  const world = await freshWorld();
  await world.cli(['daemon', 'start']);
  const { promise, resolve } = Promise.withResolvers();
  world.model.on('Take your time', () => promise);
  await world.cli(['send', 'Take your time'], { cwd: world.project() });
  await cliOf(world, copyOfPackage(join(world.scratch, 'newer'), NEWER))(['setup', '--yes']);

  await world.cli(['daemon', 'stop']);
  resolve(say('Too late.'));

  expect(readNotice(world.foremanHome)).toBeUndefined();
  expect(await daemonOf(world)).toEqual({ running: false });
});
