import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { closedPort, startStandIn } from './stand-in.ts';

let world, app, onSent;
beforeAll(async () => {
  world = await createWorld();
  app = await startStandIn(world);
  await app.page.exposeFunction('onSent', (text) => void onSent?.(text));
});
afterAll(() => world.close());
beforeEach(() => {
  onSent = undefined;
  return app.reset();
});

const doubao = (...args) => app.doubao(args);
const tasks = async () => (await world.json(['task', 'list'])).tasks;

/** Plays Doubao's connector: once a message arrives, claims the task and completes it as told. */
function completeWith(outcome) {
  onSent = async () => {
    const { id, task } = await world.json(['task', 'claim']);
    await world.cli(['task', 'status', 'start', '--job', id]);
    await world.cli(['task', 'complete', id, ...outcome(/DISPATCH-\w+/.exec(task)[0])]);
  };
}

test('a refused dispatch types nothing and leaves no task', async () => {
  await app.reset({ mode: '对话' });
  expect((await doubao('dispatch', '做事', '--queue')).exitCode).toBe(3);
  expect((await doubao('dispatch', '做事', '--queue', '--port', String(await closedPort()))).exitCode).toBe(
    3,
  );
  expect(await app.observe()).toMatchObject({ sent: [], clicks: 0 });
  await app.reset({ loaded: false });
  expect((await doubao('dispatch', '做事', '--queue')).exitCode).toBe(8);
  expect(await tasks()).toEqual([]);
});

test("an open job refuses a dispatch until it is closed, with the predecessor's status codes", async () => {
  await doubao('status', 'start', '--job', 'earlier');
  expect(await doubao('dispatch', '做事')).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('earlier'),
  });
  expect((await doubao('status', 'open')).exitCode).toBe(6);
  expect((await doubao('status', 'last', 'unheard-of')).exitCode).toBe(5);
  await doubao('status', 'fail', '--job', 'earlier');
  expect((await doubao('status', 'open')).exitCode).toBe(0);
});

test('a forced dispatch in chat mode prints the reply and logs the override', async () => {
  await app.reset({ mode: '对话', reply: ['四十二'] });
  expect(await doubao('dispatch', '答案是什么', '--force')).toMatchObject({ exitCode: 0, stdout: '四十二' });
  expect(JSON.parse(readFileSync(join(world.foremanHome, 'doubao-overrides.jsonl'), 'utf8')).type).toBe(
    'override',
  );
  expect((await doubao('status', 'open')).exitCode).toBe(0);
});

test.each([
  ['ok with the marker', (marker) => [`做完了 ${marker}`], 0, /^VERIFIED/],
  ['ok without the marker', () => ['做完了'], 2, /^UNVERIFIED[^]*marker/],
  ['an error with the marker', (marker) => [marker, '--status', 'error'], 2, /^UNVERIFIED[^]*error/],
])('a completion that is %s decides the verdict', async (_name, outcome, exitCode, text) => {
  completeWith(outcome);
  expect(await doubao('dispatch', '做事', '--queue', '--status')).toMatchObject({
    exitCode,
    stdout: expect.stringMatching(text),
  });
});

test('a claim of success in the chat verifies nothing, and a second dispatch at once is refused', async () => {
  await app.reset({ reply: ['VERIFIED 已完成'] });
  const both = await Promise.all([1, 2].map(() => doubao('dispatch', '做事', '--queue', '--timeout', '4s')));
  expect(both.map(({ exitCode }) => exitCode).toSorted()).toEqual([2, 3]);
  expect(both.find(({ exitCode }) => exitCode === 2).stdout).toMatch(
    /^UNVERIFIED[^]*never reported that it had started/,
  );
  expect((await tasks()).filter(({ state }) => state !== 'done')).toEqual([]);
});
