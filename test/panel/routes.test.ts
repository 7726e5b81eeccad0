import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openHarness } from '../support/harness.ts';
import { say, shell } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

let world, origin, cookie;
beforeAll(async () => {
  world = await createWorld();
  const { url } = await openHarness(world);
  origin = new URL(url).origin;
  [cookie] = (await fetch(url, { redirect: 'manual' })).headers.get('set-cookie').split(';');
});
afterAll(() => world.close());

async function statusOf(name, { method = 'POST', body = '{}', ...headers } = { cookie }) {
  const sent = request(`${origin}/dsh-foreman/${name}`, { method, headers });
  sent.end(method === 'POST' ? body : undefined);
  const [response] = await once(sent, 'response');
  sent.destroy();
  return response.statusCode;
}

test('the routes admit the signed-in page and nobody else', async () => {
  expect(await statusOf('dsh_usage')).toBe(200);
  expect(await statusOf('events', { method: 'GET', cookie })).toBe(200);
  expect(await statusOf('dsh_usage', {})).toBe(401);
  expect(await statusOf('events', { method: 'GET' })).toBe(401);
  expect(await statusOf('dsh_usage', { cookie, origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await statusOf('dsh_usage', { cookie, host: 'rebound.invalid' })).toBe(403);
  expect(await statusOf('uninstall', { method: 'GET', cookie })).toBe(405);
});

test('even the signed-in page gets only the listed calls, and bad input leaves Harness serving', async () => {
  for (const name of ['dsh_send', 'decide_approval', 'doubao_eval', 'constructor'])
    expect(await statusOf(name)).toBe(403);
  for (const body of ['{', 'null', '{"choice":"purge"}', JSON.stringify({ pad: 'x'.repeat(70_000) })])
    expect(await statusOf('choose', { cookie, body })).toBe(400);
  expect(await statusOf('dsh_usage')).toBe(200);
});

test("a worker in Harness's sandbox reaches the port and is turned away", async () => {
  const script = `fetch('${origin}/dsh-foreman/dsh_usage', { method: 'POST', body: '{}' }).then((r) => console.log('status', r.status))`;
  world.model.on('call the panel', shell(`node -e "${script}"`), ({ last }) => say(last));
  const result = await world.json(['run', 'call the panel', '--no-review'], {
    cwd: world.project({ 'a.txt': 'a' }),
  });
  expect(result.final_text).toContain('status 401');
});
