import { existsSync, globSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY } from '../../src/shared/duration.ts';
import { badgeOf, launchBrowser, openWindow } from '../panel/window.ts';
import { gate, sharedWorld, sleepers } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { connectMcp } from '../support/mcp.ts';
import { say, shell } from '../support/scripted-model.ts';

const world = sharedWorld();
const logOf = (sessionId) => globSync(join(world.foremanHome, 'windowless', 'sessions', '*', sessionId))[0];

/** Harness holds a file open for each session in memory. */
async function watchHost(cwd) {
  const [{ pid }] = (await world.json(['daemon', 'status'])).hosts;
  const { tool } = await connectMcp(world, { cwd });
  async function handlesAfter(runs) {
    for (let run = 0; run < runs; run += 1) await tool('dsh_send', { message: 'Say hello' });
    return readdirSync(`/proc/${pid}/fd`).length;
  }
  return { pid, handlesAfter };
}

test('a windowless host that is never idle lets go of finished sessions, which can still be continued', async ({
  skip,
}) => {
  skip(process.platform !== 'linux', 'it reads open files from /proc');
  const cwd = world.project();
  const hold = gate(say('At last.'));
  world.model.on('Take long', hold.step);
  world.model.on('Start a server', shell('sleep 7091', { run_in_background: true }));
  world.model.on('Which word', ({ text }) => say(/the word (\w+)/.exec(text)[1]));
  const long = await world.json(['send', 'Take long'], { cwd });
  const serving = await world.json(['run', 'Start a server', '--job-wait', '1ms'], { cwd });
  const first = await world.json(['run', 'Remember the word heron'], { cwd });
  const { pid, handlesAfter } = await watchHost(cwd);

  const full = await handlesAfter(21);
  expect(await handlesAfter(15)).toBeLessThan(full + 8);

  expect((await world.json(['run', 'Which word?', '--session', first.session_id])).text).toBe('heron');
  expect(sleepers(7091)).toBe(1);
  await world.cli(['cancel', '--session', serving.session_id]);
  hold.open();
  expect((await world.json(['wait', long.run_id])).text).toBe('At last.');
  expect((await world.json(['daemon', 'status'])).hosts).toMatchObject([{ pid }]);
});

test('while its window is open it unloads none, so that none vanishes from the page', async ({ skip }) => {
  skip(process.platform !== 'linux', 'it reads open files from /proc');
  const page = await openWindow(await launchBrowser(world), (await world.json(['open', '--no-browser'])).url);
  await badgeOf(page).waitFor();
  const { handlesAfter } = await watchHost(world.project());

  const crowded = await handlesAfter(40);
  await page.close();

  await eventually(async () => (await handlesAfter(1)) <= crowded - 18);
});

test("the windowless host's sessions are deleted after 30 days, with all that names them", async () => {
  const send = async (title) =>
    (await world.json(['run', 'Say hello', '--title', title], { cwd: world.project() })).session_id;
  const [old, recent] = [await send('Old secret'), await send('Recent secret')];
  await world.cli(['daemon', 'stop']);
  const oldLog = logOf(old);
  for (const [folder, days] of [
    [oldLog, 31],
    [logOf(recent), 29],
  ]) {
    const time = new Date(Date.now() - days * DAY);
    for (const name of [...readdirSync(folder), '']) utimesSync(join(folder, name), time, time);
  }
  const filesWith = (text) =>
    globSync(join(world.foremanHome, 'windowless', '**', '*.json'))
      .filter((path) => readFileSync(path, 'utf8').includes(text))
      .map((path) => basename(path));
  expect(filesWith('Old secret')).not.toEqual([]);

  await world.cli(['runs']);
  await eventually(() => !existsSync(join(oldLog, '..')));

  expect(filesWith('Old secret')).toEqual([]);
  expect((await world.json(['read', old])).error).toContain('There is no session');
  expect((await world.json(['run', 'Say hello', '--session', recent])).state).toBe('completed');
});
